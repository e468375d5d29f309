"""Serves Volcano's Queue, by expressing it as a ClusterQueue and its LocalQueues."""
