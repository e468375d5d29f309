"""Queues jobs of every kind, through their Workloads. `reconciler.py` says how to add a kind."""
