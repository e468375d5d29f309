"""The job's side of quota, for every kind of job. It meets admission through Workloads alone.

A controller states a `Demand`. `Gate.grant` says which pods may exist, and `Gate.sync` brings the
job's Workloads in line: it asks for what is wanted, and gives back what is no longer held.
"""
