resource "google_secret_manager_secret" "network__service-staging__exports" {
  labels    = {
    "managed-by" = "runway"
  }
  project   = "runway-staging"
  secret_id = "network-staging-rmmk5v97-exports"

  replication {
    auto {}
  }
}

resource "google_secret_manager_secret_iam_member" "network__access-staging__exports-viewer" {
  member     = google_service_account.network__reconciler-staging.member
  project    = "runway-staging"
  role       = "roles/secretmanager.viewer"
  secret_id  = "network-staging-rmmk5v97-exports"
  depends_on = [google_secret_manager_secret.network__service-staging__exports]
}

resource "google_secret_manager_secret_iam_member" "network__access-staging__exports-secretAccessor" {
  member     = google_service_account.network__reconciler-staging.member
  project    = "runway-staging"
  role       = "roles/secretmanager.secretAccessor"
  secret_id  = "network-staging-rmmk5v97-exports"
  depends_on = [google_secret_manager_secret.network__service-staging__exports]
}

resource "google_secret_manager_secret_iam_member" "network__access-staging__exports-secretVersionAdder" {
  member     = google_service_account.network__reconciler-staging.member
  project    = "runway-staging"
  role       = "roles/secretmanager.secretVersionAdder"
  secret_id  = "network-staging-rmmk5v97-exports"
  depends_on = [google_secret_manager_secret.network__service-staging__exports]
}
