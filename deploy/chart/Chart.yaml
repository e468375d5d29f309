apiVersion: v2
name: batchyard
description: A batch control plane for Kubernetes, on one pool of Celery workers
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.33.0-0"
