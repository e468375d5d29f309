"""The scheduler: `schedule(snapshot, now)` in scheduler.py, and all that it decides with. Pure."""
