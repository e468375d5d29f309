"""The Celery beat app."""
