"""Putting batchyard into a cluster, checking it there, and taking it out again."""
