"""Kueue's kinds. Each has one schema, which holds the fields of both v1beta2 and v1beta1."""
