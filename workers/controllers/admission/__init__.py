"""The I/O around shared/admission. One key holds all queues, so one turn at a time admits."""
