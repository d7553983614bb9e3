resource "google_artifact_registry_repository" "api__service-staging__us-east1__images" {
  description   = "Managed by Runway. Deployments and rollbacks run these images."
  format        = "DOCKER"
  location      = "us-east1"
  project       = "runway-staging"
  repository_id = "api-staging-t9xeh0so"
}

resource "google_artifact_registry_repository_iam_member" "api__access-staging__images-us-east1" {
  location   = "us-east1"
  member     = google_service_account.api__reconciler-staging.member
  project    = "runway-staging"
  repository = "api-staging-t9xeh0so"
  role       = "roles/artifactregistry.writer"
  depends_on = [google_artifact_registry_repository.api__service-staging__us-east1__images]
}

resource "google_cloud_run_v2_service" "api__service-staging__us-east1" {
  deletion_protection = false
  description         = "Managed by Runway. Change it in the inventory."
  location            = "us-east1"
  name                = "api-staging-t9xeh0so"
  project             = "runway-staging"

  template {
    service_account = google_service_account.api__runtime-staging.email

    containers {
      image = "us-docker.pkg.dev/cloudrun/container/hello"
    }
  }

  lifecycle {
    ignore_changes = [
      annotations,
      binary_authorization,
      build_config,
      client,
      client_version,
      custom_audiences,
      description,
      ingress,
      invoker_iam_disabled,
      labels,
      launch_stage,
      scaling,
      template,
      traffic,
    ]
  }
}

resource "google_cloud_run_v2_service_iam_member" "api__access-staging__service-us-east1" {
  location   = "us-east1"
  member     = google_service_account.api__reconciler-staging.member
  name       = "api-staging-t9xeh0so"
  project    = "runway-staging"
  role       = "roles/run.developer"
  depends_on = [google_cloud_run_v2_service.api__service-staging__us-east1]
}

resource "google_secret_manager_secret_iam_member" "api__access-staging__import-network" {
  member     = google_service_account.api__reconciler-staging.member
  project    = "runway-staging"
  role       = "roles/secretmanager.secretAccessor"
  secret_id  = "network-staging-rmmk5v97-exports"
  depends_on = [google_secret_manager_secret.network__service-staging__exports]
}
