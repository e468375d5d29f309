"""Follows a kind's objects, as a measure's finish line."""

import time

_PATIENCE_SECONDS = 600


def changes(kube, resource, namespace):
    """Yields each watch event from now on. The API server ends a watch that falls behind in a
    burst, so it is resumed."""
    _, listed = next(kube.pages(resource, namespace))
    deadline = time.monotonic() + _PATIENCE_SECONDS

    def events(version):
        while time.monotonic() < deadline:
            for batch in kube.watch(resource, version, namespace, seconds=_PATIENCE_SECONDS):
                version = batch[-1]["object"]["metadata"]["resourceVersion"]
                yield from (event for event in batch if event["type"] != "BOOKMARK")

    return events(listed)
