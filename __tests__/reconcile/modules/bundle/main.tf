# Keeps its own folder in the state, as a module that zips its sources does.
resource "terraform_data" "bundle" {
  triggers_replace = abspath(path.module)
}
