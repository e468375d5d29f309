"""The embedded cluster: a real control plane, and a node that runs host processes."""
