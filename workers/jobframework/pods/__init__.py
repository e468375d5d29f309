"""What every controller that makes pods has in common."""

BATCH = 100
"""The most pods that one turn creates or deletes, before other keys and its own mail get a turn."""
