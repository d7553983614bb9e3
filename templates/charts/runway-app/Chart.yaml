apiVersion: v2
name: runway-app
description: An HTTP service with stable, canary and rollout tracks, behind a weighted canary ingress
type: application
# The release that last changed the chart.
version: 1.1.0
