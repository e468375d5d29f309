"""The real watch, store, runner and controllers on a virtual clock, under seeded faults."""
