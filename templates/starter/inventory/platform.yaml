# yaml-language-server: $schema=../node_modules/runway-provisioner/inventory.schema.json
# These values work as they are in `npx runway sandbox`. Replace them before a real deploy.
platform:
  state: { type: gitlab, instance: ops, project: platform/runway/provisioner }
  runs_on: ops
  identity_project: runway-identity
  # The tested releases. Providers are given your tokens, so choose each upgrade yourself.
  providers: { gitlab: 16.4.1, google: 6.49.2, external: 2.4.0 }
  instances:
    canonical: { url: "https://gitlab.example.com", deployments_group: platform/runway/deployments }
    ops: { url: "https://ops.example.com", deployments_group: platform/runway/deployments }
  environments: # in promotion order
    - { name: staging, google_project: runway-staging }
    - { name: production, google_project: runway-production }

defaults:
  reconciler: { image: registry.example.com/runway/reconciler, version: 2.0.0 }
