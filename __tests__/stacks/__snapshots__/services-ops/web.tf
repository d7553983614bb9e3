resource "google_artifact_registry_repository_iam_member" "web__access-staging__images-us-east1" {
  location   = "us-east1"
  member     = google_service_account.web__reconciler-staging.member
  project    = "runway-staging"
  repository = "web-staging-4q2ed359"
  role       = "roles/artifactregistry.writer"
}

resource "google_cloud_run_v2_service_iam_member" "web__access-staging__service-us-east1" {
  location = "us-east1"
  member   = google_service_account.web__reconciler-staging.member
  name     = "web-staging-4q2ed359"
  project  = "runway-staging"
  role     = "roles/run.developer"
}

resource "google_secret_manager_secret_iam_member" "web__access-staging__secret-API_KEY" {
  member    = google_service_account.web__reconciler-staging.member
  project   = "runway-staging"
  role      = "roles/secretmanager.viewer"
  secret_id = "web-staging-4q2ed359_API_KEY"
}

resource "google_secret_manager_secret_iam_member" "web__access-staging__import-network" {
  member    = google_service_account.web__reconciler-staging.member
  project   = "runway-staging"
  role      = "roles/secretmanager.secretAccessor"
  secret_id = "network-staging-rmmk5v97-exports"
}
