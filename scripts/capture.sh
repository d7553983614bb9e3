#!/usr/bin/env bash
# Remakes docs/diff.svg, the README's picture, from a real `runway diff` in the sandbox.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ $# -eq 0 ]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cat >"$scratch/fleet.yaml" <<'YAML'
platform:
  state: { type: gitlab, instance: canonical, project: platform/runway/provisioner }
  identity_project: runway-identity
  instances:
    canonical: { url: "https://gitlab.example.com", deployments_group: platform/runway/deployments }
  environments:
    - { name: production, google_project: runway-production }
defaults:
  reconciler: { image: registry.example.com/runway/reconciler, version: 2.0.0 }
inventory:
  - name: web
    project_id: 101
    regions: [us-east1]
    service:
      secrets: [API_KEY]
YAML
  node dist/cli/main.js sandbox --inventory "$scratch/fleet.yaml" -- scripts/capture.sh "$scratch"
  node --import tsx scripts/terminal-picture.ts "$scratch/transcript" docs/diff.svg
  exit
fi

scratch=$1
runway deploy
echo example | runway secret set web API_KEY --env production
cp "$scratch/fleet.yaml" "$scratch/main.yaml"
sed 's/secrets: .*/public: true/' "$scratch/main.yaml" >"$scratch/fleet.yaml"

echo '$ runway diff' >"$scratch/transcript"
# GITLAB_CI turns colours on. The edit deletes a secret, so the diff must end with exit code 3.
GITLAB_CI=true runway diff >>"$scratch/transcript" || [ $? -eq 3 ]
