"""The watch process, the Celery workers and the controllers they run."""
