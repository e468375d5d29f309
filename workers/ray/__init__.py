"""The controllers of RayCluster and RayJob, and what the two have in common."""
