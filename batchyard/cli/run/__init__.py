"""`batchyard run`: one command as a Volcano Job."""
