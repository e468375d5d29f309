"""One folder for each controller. They meet only through Kubernetes objects."""
