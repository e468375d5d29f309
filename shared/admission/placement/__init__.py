"""Chooses a node for each pod of a Workload, for flavors that have a Topology. It does no I/O."""
