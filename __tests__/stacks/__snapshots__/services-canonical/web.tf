resource "google_artifact_registry_repository" "web__service-staging__us-east1__images" {
  description   = "Managed by Runway. Deployments and rollbacks run these images."
  format        = "DOCKER"
  location      = "us-east1"
  project       = "runway-staging"
  repository_id = "web-staging-4q2ed359"
}

resource "google_cloud_run_v2_service" "web__service-staging__us-east1" {
  deletion_protection = false
  description         = "Managed by Runway. Change it in the inventory."
  location            = "us-east1"
  name                = "web-staging-4q2ed359"
  project             = "runway-staging"

  template {
    service_account = google_service_account.web__runtime-staging.email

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

resource "google_cloud_run_v2_service_iam_member" "web__service-staging__us-east1__public" {
  location = "us-east1"
  member   = "allUsers"
  name     = google_cloud_run_v2_service.web__service-staging__us-east1.name
  project  = "runway-staging"
  role     = "roles/run.invoker"
}

resource "google_secret_manager_secret" "web__service-staging__secret-API_KEY" {
  labels    = {
    "managed-by" = "runway"
  }
  project   = "runway-staging"
  secret_id = "web-staging-4q2ed359_API_KEY"

  replication {
    auto {}
  }
}

resource "google_secret_manager_secret_iam_member" "web__service-staging__secret-API_KEY__runtime" {
  member    = google_service_account.web__runtime-staging.member
  project   = "runway-staging"
  role      = "roles/secretmanager.secretAccessor"
  secret_id = google_secret_manager_secret.web__service-staging__secret-API_KEY.secret_id
}
