#!/usr/bin/env bash
# Deploys a copy of the example fleet into the sandbox, releases its images and a broken one, and moves a workload to ops.
# While canonical is down, it changes that workload and rolls it back. Every job runs for real.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ $# -eq 0 ]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cp -R inventory sandbox-modules "$scratch"
  rm "$scratch/inventory/clusters.yaml" # The demo starts no cluster.
  # The logs of Terraform and of the jobs are long, so they are shown only if something fails.
  node dist/cli/main.js sandbox --pipelines --inventory "$scratch/inventory" -- scripts/demo.sh "$scratch" \
    2>>"$scratch/log" || { tail -n 150 "$scratch/log" >&2 && exit 1; }
  exit
fi

scratch=$1
workload=example-service

step() { printf '\n━━ %s\n\n' "$1"; }

# Shows a command, and the lines of its output that match a pattern.
brief() {
  printf '$ %s\n' "${*:2}"
  "${@:2}" >"$scratch/out" || { cat "$scratch/out" && return 1; }
  sed -nE -e "s|$scratch/||" -e "/$1/p" "$scratch/out"
}

run() { brief . "$@"; }

# Shows the steps of the workload's latest production job, from the sandbox's log.
production_job() {
  echo "The job deploy:production of $workload said:"
  awk -v own="/$workload/-/pipelines/" '
    /^https:.*\/-\/pipelines\// { pipeline = $0 }
    /^--- / { wanted = index(pipeline, own) && $2 == "deploy:production:"; if (wanted) said = "" }
    wanted && /^(Copying|Moved|Check passed|Pausing|Deployed)/ { said = said "  " $0 "\n" }
    END { printf "%s", said }' "$scratch/log"
}

step 'Deploy the example fleet: projects, accounts, services and secrets. This takes about a minute'
brief '^Deployed| Role | (home|standby) +[0-9]' runway deploy
brief '^assets' sandbox wait

step 'Release an image of each service. One needs a secret, and one an approval. Then try a broken one'
echo not-a-real-key | brief '^Set' runway secret set topology-service API_KEY --env production
brief ': deploy:' sandbox release $workload:1.0 topology-service:1.0 acme:1.0
brief ': deploy:' sandbox play acme deploy:production
production_job

if brief ': deploy:' sandbox release $workload:1.1 --behaviour unhealthy; then exit 1; fi
grep -m1 'before it got any traffic' "$scratch/log"

step "Move $workload to ops, with its Terraform states"
brief 'now moves' runway migration start $workload --to ops
brief '^The move| Lock$| (fenced|open)$' runway deploy --changed
brief 'is complete' runway migration finish $workload
brief '^Deployed' runway deploy --changed

step 'Take canonical down, deploy a change from ops, and roll it back with no GitLab at all'
sed -i.old 's/GREETING: hello/GREETING: hello from ops/' "$scratch/inventory/workloads.yaml"
echo "In the inventory, GREETING is now \"hello from ops\"."
run sandbox down canonical
brief '^(Changed|Stack|Deployed)' runway deploy --changed --instance ops
run sandbox wait
production_job
run runway rollback $workload --env production --direct

step 'Bring canonical back, and see what runs'
run sandbox up canonical
brief "^Workload|^$workload {2,}" runway deployments

step 'Done. To try commands of your own: npx runway sandbox --pipelines'
