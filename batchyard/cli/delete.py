"""Deletes jobs by uid, so that a newer job of the same name is left alone."""

from batchyard.cli.selection import Selection
from batchyard.client.connection import Connection
from batchyard.client.text import show, show_error
from shared.kube.errors import ApiError


def delete_jobs(connection: Connection, selection: Selection) -> bool:
    """False if any was not found, or was refused."""
    jobs = selection.find_to_change(connection)
    complete = len(jobs) >= len(selection.references)
    for job in {job.uid: job for job in jobs}.values():
        try:
            # By default, deleting some kinds would orphan their pods.
            deleted = connection.kube.delete(job.kind.resource, job.obj, propagation="Background")
            show(f"{job.title} {'deleted' if deleted else 'was already gone'}")
        except ApiError as error:
            show_error(f"{job.title}: {error}")
            complete = False
    return complete
