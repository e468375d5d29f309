"""Runs pods on an embedded node, as a person with kubectl would."""

import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

from batchyard.local.cluster import node_component
from batchyard.local.control_plane import ControlPlane
from shared.api.resources import POD, Resource
from shared.kube.client import Kube
from tests.support.waiting import eventually


def processes_with(text):
    """The ids of the processes whose command line holds `text`."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if text.encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def shell(script, name="main", **fields):
    return {"name": name, "image": "ignored", "command": ["sh", "-c", script], **fields}


def python(script, name="main", **fields):
    return shell("", name, **fields) | {"command": ["python", "-uc", script]}


def ending(pod, index=0):
    return pod["status"]["containerStatuses"][index]["state"]["terminated"]


def is_ready(pod):
    return any(
        (c["type"], c["status"]) == ("Ready", "True") for c in pod["status"].get("conditions", [])
    )


@contextmanager
def bare_node(folder, wrapper=()):
    """A control plane and its node, without batchyard."""
    with ControlPlane(folder) as plane:
        node = node_component(plane, {})
        node.command = [*wrapper, *node.command]
        try:
            node.start()
            plane.start_controllers()
            node.wait_until_ready()
            yield plane
        finally:
            node.stop()


class Pods:
    """Works in the namespace `default`, and deletes what it created when closed."""

    def __init__(self, kubeconfig, kubectl):
        self.kube = Kube.connect(str(kubeconfig))
        self.kubectl_command = [kubectl, "--kubeconfig", kubeconfig, "--cache-dir="]
        self._created = []

    def close(self):
        for resource, obj in self._created:
            self.kube.delete(resource, obj, grace_seconds=0)

    def create(self, kind, name, metadata=None, **fields):
        resource = Resource("v1", kind, f"{kind.lower()}s")
        metadata = {"namespace": "default", "name": name, **(metadata or {})}
        obj = self.kube.create(resource, {"metadata": metadata, **fields})
        self._created.append((resource, obj))
        return obj

    def start(self, *containers, labels=None, **spec):
        name = f"pod-{uuid.uuid4().hex[:8]}"
        spec = {"restartPolicy": "Never", "containers": containers, **spec}
        self.create("Pod", name, {"labels": labels}, spec=spec)
        return name

    def get(self, name):
        return self.kube.get(POD, "default", name)

    def wait(self, name, condition):
        def check():
            pod = self.get(name)
            assert condition(pod), pod["status"]
            return pod

        return eventually(check)

    def finish(self, name):
        return self.wait(name, lambda pod: pod["status"]["phase"] in ("Succeeded", "Failed"))

    def output(self, *containers, **spec):
        """Runs a pod that must succeed, and returns the lines of its first container's log."""
        name = self.start(*containers, **spec)
        status, log = self.finish(name)["status"], self.logs(name)
        assert status["phase"] == "Succeeded", (log, status)
        return log.splitlines()

    def wait_for_log(self, name, text):
        eventually(lambda: text in self.kubectl("logs", name).stdout)

    def logs(self, name, *flags):
        result = self.kubectl("logs", name, *flags)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def kubectl(self, *arguments):
        return subprocess.run([*self.kubectl_command, *arguments], capture_output=True, text=True)
