# yaml-language-server: $schema=../inventory.schema.json
platform:
  state: { type: gitlab, instance: ops, project: platform/runway/provisioner }
  runs_on: ops # the one instance whose pipeline deploys the fleet
  identity_project: runway-identity
  instances:
    canonical: { url: "https://gitlab.example.com", deployments_group: platform/runway/deployments }
    ops: { url: "https://ops.example.com", deployments_group: platform/runway/deployments }
  environments: # in promotion order
    - { name: check, google_project: runway-check, check: true, enabled: false } # for the workloads that enable it
    - { name: staging, google_project: runway-staging }
    - { name: production, google_project: runway-production }

defaults:
  reconciler: { image: registry.example.com/runway/reconciler, version: 2.0.0 }
  regions: [us-east1]
