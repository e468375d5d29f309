"""Plays a job's decisions out in memory, with real pod JSON and no servers."""

from itertools import count

from shared.api.times import format_time
from shared.api.volcano.command import Command
from shared.api.volcano.job import Job
from tests.support.kubelet import exited, running
from workers.controllers.volcano_job.decide import Observation, decide
from workers.controllers.volcano_job.pod_states import Pod, trim_pod


class World:
    """Pods are named here without the job's name: `main-0`."""

    def __init__(self, manifest, *, graceful=False, **observed):
        self.now = 1_800_000_000
        born = {"uid": "job-uid", "creationTimestamp": format_time(self.now)}
        self.manifest = manifest | {"metadata": manifest["metadata"] | born}
        self.graceful = graceful
        """Whether a deleted pod stays until `remove`."""
        self.observed = observed
        self.commands = []
        self.pods = {}
        self.created = []
        self.events = []
        self.phases = []
        self._gone = []
        self._uids = count()
        self.settle()

    @property
    def status(self):
        return self.manifest["status"]

    @property
    def state(self):
        return self.status["state"]["phase"], self.status["state"]["reason"]

    @property
    def message(self):
        return self.status["state"]["message"]

    def counts(self):
        names = ("pending", "running", "succeeded", "failed", "unknown", "terminating")
        return {name: self.status[name] for name in names if name in self.status}

    def plan(self, **observed):
        pods, gone = (
            [Pod.from_trimmed(trim_pod(pod)) for pod in each]
            for each in (self.pods.values(), self._gone)
        )
        job = Job.read(self.manifest)
        return decide(
            Observation(job, pods, gone, self.commands, **self.observed | observed), self.now
        )

    def settle(self):
        for _ in range(200):
            plan, self._gone = self.plan(), []
            status = plan.status.to_json()
            if status == self.manifest.get("status") and not plan.create and not plan.delete:
                assert not plan.events
                return self
            self._apply(plan, status)
        raise AssertionError("the job does not settle")

    def _apply(self, plan, status):
        self.manifest["status"] = status
        self.events += plan.events
        self.commands = []
        if self.phases[-1:] != [status["state"]["phase"]]:
            self.phases.append(status["state"]["phase"])
        for pod in plan.delete:
            self.begin_deleting(self._short(pod.name))
        for pod in plan.create.values():
            name = self._short(pod["metadata"]["name"])
            assert name not in self.pods
            born = {"uid": str(next(self._uids)), "creationTimestamp": format_time(self.now)}
            self.pods[name] = pod | {"metadata": pod["metadata"] | born}
            self.created.append(name)

    def set(self, status, *names):
        for name in names or list(self.pods):
            self.pods[name]["status"] = status
        return self.settle()

    def run(self, *names):
        return self.set(running(), *names)

    def exit(self, code, *names):
        self.now += 1
        return self.set(exited(code, at=self.now), *names)

    def scale(self, replicas, task=0):
        self.manifest["spec"]["tasks"][task]["replicas"] = replicas
        return self.settle()

    def edit(self, **spec):
        self.manifest["spec"] |= spec
        return self.settle()

    def command(self, *actions):
        self.commands += [
            Command.read({"metadata": {"name": f"c{uid}", "uid": str(uid)}, "action": action})
            for action, uid in zip(actions, self._uids, strict=False)
        ]
        return self.settle()

    def observe(self, **observed):
        self.observed |= observed
        return self.settle()

    def wait(self, seconds):
        self.now += seconds
        return self.settle()

    def begin_deleting(self, name):
        pod = self.pods[name]
        ended = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
        grace = 30 if self.graceful and not ended else 0
        pod["metadata"] |= {
            "deletionTimestamp": format_time(self.now + grace),
            "deletionGracePeriodSeconds": grace,
        }
        if not grace:
            self._gone.append(self.pods.pop(name))

    def delete(self, *names):
        for name in names:
            self.begin_deleting(name)
        return self.settle()

    def remove(self, *names):
        """The kubelet has finished with these pods, or with all that are being deleted."""
        deleting = [n for n, pod in self.pods.items() if "deletionTimestamp" in pod["metadata"]]
        self._gone += [self.pods.pop(name) for name in names or deleting]
        return self.settle()

    def lose(self, name):
        """The pod is gone, and so is the mail that said so."""
        del self.pods[name]
        return self.settle()

    def recreated(self):
        return sorted({name for name in self.created if self.created.count(name) > 1})

    def _short(self, name):
        return name.removeprefix(self.manifest["metadata"]["name"] + "-")
