"""What `submit`, `get`, `logs` and `delete` do."""
