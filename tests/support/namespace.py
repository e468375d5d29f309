"""One test's corner of a real cluster."""

import secrets
from contextlib import suppress

from shared.api.resources import EVENT, NAMESPACE, POD, SERVICE_ACCOUNT
from shared.api.volcano.job import JOB
from shared.kube.errors import AlreadyExists
from tests.support.waiting import eventually


class Namespace:
    def __init__(self, kube):
        self.kube = kube
        self.name = f"test-{secrets.token_hex(4)}"
        kube.create(NAMESPACE, {"metadata": {"name": self.name}})
        with suppress(AlreadyExists):  # Pods are refused until it exists.
            self.create(SERVICE_ACCOUNT, {"metadata": {"name": "default"}})

    def create(self, resource, obj):
        metadata = obj["metadata"] | {"namespace": self.name}
        return self.kube.create(resource, obj | {"metadata": metadata})

    def label(self, labels):
        namespace = self.kube.get(NAMESPACE, None, self.name)
        self.kube.patch(NAMESPACE, namespace, {"metadata": {"labels": labels}})

    def get(self, resource, name):
        return self.kube.get(resource, self.name, name)

    def clear(self, *resources):
        for resource in resources:
            options = {"gracePeriodSeconds": 0}
            self.kube.transport.request("DELETE", resource.path(self.name), options)

    def events(self, reason):
        events = self.kube.list(EVENT, self.name, fields=f"reason={reason}")
        return [event["message"] for event in events]

    def pods(self):
        return {pod["metadata"]["name"]: pod for pod in self.kube.list(POD, self.name)}

    def wait_for_pods(self, count):
        def pods():
            found = self.pods()
            assert len(found) == count, sorted(found)
            return [found]

        return eventually(pods)[0]

    def wait_for_pod(self, name, other_than=None):
        def pod():
            found = self.get(POD, name)
            replaced = other_than and other_than["metadata"]["uid"]
            return found if found and found["metadata"]["uid"] != replaced else None

        return eventually(pod)

    def set_pod_status(self, pod, status):
        return self.kube.patch(POD, pod, {"status": status}, "status")

    def wait_for_job(self, name="train", *, phase=None, reason=None, **counts):
        """Returns the job's status once it has that phase, reason and counts."""

        def status():
            found = self.get(JOB, name).get("status", {})
            state = found.get("state", {})
            assert phase in (None, state.get("phase")), found
            assert reason in (None, state.get("reason")), found
            assert {name: found.get(name, 0) for name in counts} == counts, found
            return found

        return eventually(status)
