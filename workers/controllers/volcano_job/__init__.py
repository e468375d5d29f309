"""The controller for Volcano's Job."""
