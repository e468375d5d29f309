"""`batchyard logs`."""
