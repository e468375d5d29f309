"""What every batchyard process uses."""
