"""Volcano's plugins. Each changes the job's pods, and may need objects beside them."""
