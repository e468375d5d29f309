"""Plays a scenario through the controllers, without faults, and tells what they wrote."""

import os
from contextlib import contextmanager
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

from structlog.testing import capture_logs

from shared.admission.scheduler import MOST_DECISIONS
from shared.api.batch import BATCH_JOB
from shared.api.ray.cluster import CLUSTER_LABEL
from shared.api.resources import NAMESPACE, POD, SECRET
from shared.kube.client import Kube
from shared.settings import settings
from tests.simulation.api import ApiServer
from tests.simulation.clock import Clock
from tests.simulation.cluster import Cluster
from tests.simulation.dashboards import Dashboards
from tests.simulation.faults import Faults
from tests.simulation.fields.scenario import definition_of
from tests.simulation.processes import Processes
from tests.support.kubelet import ready, running
from workers.registry import CONTROLLERS

_STEP_SECONDS = 4
_LAST_SECONDS = 20
_NAMESPACE = {"name": "default", "labels": {"kubernetes.io/metadata.name": "default"}}
_APIS = ("volcano.sh", "kueue.x-k8s.io", "ray.io")
_WATCHED = {watch.resource for each in CONTROLLERS.values() for watch in each.watches}


def _kinds_to_watch(objects):
    """Idle watches are most of the cost, so APIs that the scenario does not use are not watched."""
    unused = [api for api in _APIS if not any(api in obj["apiVersion"] for obj in objects)]
    return {kind for kind in _WATCHED if not any(api in kind.group for api in unused)}


def effects(redis, scenario, subject):
    """Every Event, and what each write changed. What the scenario itself creates is left out."""
    world = _World(redis)
    with _settings(scenario.settings), capture_logs() as logs:
        world.play([*scenario.before, subject], scenario.later)
    assert [entry for entry in logs if entry.get("exc_info")] == []
    return world.writes, world.events


@contextmanager
def _settings(variables):
    try:
        with patch.dict(os.environ, variables):
            settings.cache_clear()
            yield
    finally:
        settings.cache_clear()


class _Cluster(Cluster):
    """Its pods become ready, and end or restart only if their template says so."""

    def _run(self, pod):
        if CLUSTER_LABEL in pod["metadata"].get("labels", {}):
            return super()._run(pod)
        self._kube.patch(POD, pod, {"spec": {"nodeName": "node"}})
        self._kube.patch(POD, pod, {"status": ready(pod, "10.244.0.2")}, "status")
        annotations = pod["metadata"].get("annotations", {})
        if restarts := annotations.get("restarts"):
            self._kube.patch(POD, pod, {"status": running(int(restarts))}, "status")
        if ending := annotations.get("exit"):
            code, seconds = map(int, ending.split())
            self._world.clock.sleep(seconds)
            self._end(pod, code)
        return None


class _World:
    """What the simulation's parts expect of a world, with no faults and no judge."""

    batch_size = MOST_DECISIONS
    fewest_pods = 1

    def __init__(self, redis):
        self.random, self.redis, self.clock = Random(0), redis, Clock()
        self.writes, self.events = [], []
        self.note, self.see_event = _ignore, self.events.append
        self.api = ApiServer(self.clock, self._notice)
        self.kube = Kube(self.api)
        self.faults = Faults(self.random, self.clock, redis, self.note)
        self.faults.stop()
        self.judge = SimpleNamespace(script_ran=_ignore, see_submission=_ignore)
        self.dashboards = Dashboards(self)
        self._cluster = _Cluster(self)

    def play(self, first, later):
        processes = Processes(self, CONTROLLERS.values(), _kinds_to_watch([*first, *later]))
        with processes.real_threads_replaced():
            try:
                self.kube.create(NAMESPACE, {"metadata": _NAMESPACE})
                for obj in first:
                    self._create(obj)
                for role in ("watch", "worker", "beat"):
                    processes.start(role)
                for obj in later:
                    self.clock.run(_STEP_SECONDS)
                    self._create(obj)
                self.clock.run(_LAST_SECONDS)
            finally:
                self.clock.stop()

    def _create(self, obj):
        definition = definition_of(obj)
        definition.model.read(obj)  # An unreadable object would differ for the wrong reason.
        resource, written = definition.resource, len(self.writes)
        place = {"namespace": "default"} if resource.namespaced else {}
        created = self.kube.create(resource, obj | {"metadata": obj["metadata"] | place})
        if "status" in obj:
            self.kube.patch(resource, created, {"status": obj["status"]}, "status")
        del self.writes[written:]

    def _notice(self, write):
        name = (write.new or write.old)["metadata"]["name"]
        old, new = (_visible(write.kind, obj) for obj in (write.old, write.new))
        if old != new:
            self.writes.append((write.kind, name, _difference(old, new)))
        if write.kind != BATCH_JOB.path():  # A RayJob's submitter is created, and never runs.
            self._cluster.notice(write)
        self.clock.send(write.kind)


def _ignore(*_):
    pass


def _visible(kind, obj):
    """Hides `status.batchyard`, which may merely copy the spec, and a Secret's random data."""
    if obj is None:
        return None
    hidden = {"data": None} if kind == SECRET.path() else {}
    return obj | {
        "metadata": obj["metadata"] | {"resourceVersion": None},
        "status": obj.get("status", {}) | {"batchyard": None},
        **hidden,
    }


def _difference(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = (key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
    return {key: _difference(old.get(key), new.get(key)) for key in changed}
