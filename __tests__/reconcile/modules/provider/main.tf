# Allows every version of the provider.
terraform {
  required_providers {
    google = { source = "hashicorp/google" }
  }
}
