"""The controller that lets a queue-labelled batch/v1 Job run only while it is admitted."""
