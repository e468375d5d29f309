"""Reads manifests as people write them, to the same values as kubectl."""
