"""Admission: which Workloads get quota, which lose it, and when a queue may go."""
