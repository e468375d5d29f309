"""The controller of RayCluster."""
