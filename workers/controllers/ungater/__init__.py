"""Sends the pods that other controllers make to the nodes that their Workload was given."""
