"""Adds up what admitted Workloads hold over time, and stores that in Kubernetes."""
