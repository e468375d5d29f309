"""Kubernetes objects as data: models, names and formats. Nothing here does I/O."""
