#!/bin/sh
# Runs the named benches, or all of them, and fails at the end if any missed a target.
cd "$(dirname "$0")/.." || exit
[ $# -gt 0 ] || set -- synth check migration deployments rollback diff deploy

status=0
for bench in "$@"; do
  node --import tsx "bench/$bench.ts" || status=1
done
exit $status
