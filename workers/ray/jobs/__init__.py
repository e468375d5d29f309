"""The controller of RayJob."""
