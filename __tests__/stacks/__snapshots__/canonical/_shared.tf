terraform {
  required_version = ">= 1.10.0"

  backend "http" {
    address        = "https://ops.example.com/api/v4/projects/platform%2Frunway%2Fprovisioner/terraform/state/canonical"
    lock_address   = "https://ops.example.com/api/v4/projects/platform%2Frunway%2Fprovisioner/terraform/state/canonical/lock"
    lock_method    = "POST"
    unlock_address = "https://ops.example.com/api/v4/projects/platform%2Frunway%2Fprovisioner/terraform/state/canonical/lock"
    unlock_method  = "DELETE"
  }

  required_providers {
    gitlab   = {
      version = ">= 16.4.1, < 19.0.0"
      source  = "gitlabhq/gitlab"
    }
    google   = {
      version = "~> 6.49"
      source  = "google"
    }
    external = {
      source  = "hashicorp/external"
      version = "~> 2.3"
    }
  }
}

variable "gitlab_token_canonical" {
  description = "A token with the api scope for an Owner of platform/runway/deployments. Set it as TF_VAR_gitlab_token_canonical."
  type        = string
  sensitive   = true
  ephemeral   = true
}

provider "gitlab" {
  base_url         = "https://gitlab.example.com/api/v4/"
  early_auth_check = local.runway_guards_passed
  token            = var.gitlab_token_canonical
}

provider "google" {
  add_terraform_attribution_label = local.runway_guards_passed
}

locals {
  runway_guards_passed = data.external.runway_guards.id != ""
}

locals {
  runway_revisions = jsondecode(data.external.runway_guards.result.revisions)
}

data "external" "runway_guards" {
  program = [
    "node",
    "../../../dist/cli/guards.js",
  ]
  query   = {
    instance = "canonical"
    folder   = "../../.."
    fleet    = "(the resolved fleet)"
  }
}

resource "google_iam_workload_identity_pool" "identity_pool" {
  description               = "Managed by Runway: deploy jobs on canonical."
  project                   = "runway-identity"
  workload_identity_pool_id = "runway-canonical"
}

resource "google_iam_workload_identity_pool_provider" "identity_provider" {
  attribute_condition                = "attribute.namespace_id == '${data.gitlab_group.directory_group-platform---runway---deployments.id}' && attribute.ref == 'branch:main' && attribute.ref_protected == 'true'"
  attribute_mapping                  = {
    "google.subject"          = "'project:' + assertion.project_id + ':job:' + assertion.job_id"
    "attribute.deployment"    = "assertion.project_id + ':' + assertion.environment"
    "attribute.namespace_id"  = "assertion.namespace_id"
    "attribute.ref"           = "assertion.ref_type + ':' + assertion.ref"
    "attribute.ref_protected" = "assertion.ref_protected"
  }
  description                        = "Managed by Runway: deploy jobs on canonical."
  project                            = "runway-identity"
  workload_identity_pool_id          = google_iam_workload_identity_pool.identity_pool.workload_identity_pool_id
  workload_identity_pool_provider_id = "gitlab"

  oidc {
    issuer_uri = "https://gitlab.example.com"
  }
}

resource "terraform_data" "platform_runway-revision" {
  depends_on = [
    google_iam_workload_identity_pool.identity_pool,
    google_iam_workload_identity_pool_provider.identity_provider,
  ]
  input      = local.runway_revisions["(platform)"]
}

resource "terraform_data" "runway_destroy_guard" {
  for_each = {
    "refused until the inventory's allow list has destroy:canonical" = true
  }

  lifecycle {
    prevent_destroy = true
  }
}

output "runway_fleet" {
  value     = data.external.runway_guards.result.record
  sensitive = true
}

data "gitlab_group" "directory_group-platform---runway---deployments" {
  full_path = "platform/runway/deployments"
}
