"""One seed: a story is told under faults, the faults stop, and everything must settle."""

import re
from random import Random

import structlog
from greenlet import getcurrent

from shared.admission.scheduler import MOST_DECISIONS
from shared.api.resources import CONFIG_MAP, NAMESPACE
from shared.kube.client import Kube
from tests.simulation.api import ApiServer
from tests.simulation.clock import START, Clock, Process
from tests.simulation.cluster import Cluster
from tests.simulation.dashboards import Dashboards
from tests.simulation.faults import Faults
from tests.simulation.nodes import NodeJudge
from tests.simulation.pod_groups import PodJudge
from tests.simulation.processes import Processes
from tests.simulation.stories import STORIES, story_of
from tests.support.judge import Judge
from tests.support.placement import hosts_of
from tests.support.redis_scan import mentions
from workers.jobframework.pod_status import FEWEST_PODS_TO_SUMMARIZE
from workers.registry import CONTROLLERS

_STORM_SECONDS = 25
_PATIENCE_SECONDS = 200
_USER = Process("user")


class _TurnJudge(Judge):
    """Also sees the store's side: who holds each key, and which mail it handles."""

    def __init__(self, world):
        super().__init__()
        self._world = world
        self._claims = {}
        self._handled = {}

    def script_ran(self, script, arguments, reply):
        key = self._world.faults.redis_losses, arguments.get("key")
        if script == "acquire_key" and reply:
            self._claims[key] = arguments["token"], [int(number) for number in reply[3][1::2]]
        elif script == "commit" and key in self._claims:
            token, mail = self._claims[key]
            self.require(token == arguments["token"], f"two workers held {key[1]}")
            if arguments["handled"]:
                order = [self._handled.get(key, 0), *mail]
                self.require(order == sorted(set(order)), f"{key[1]} got mail out of order")
                self._handled[key] = order[-1]


class World:
    def __init__(self, seed, redis, keep_history):
        self.random, self.redis, self.clock = Random(seed), redis, Clock()
        self.story = story_of(seed)
        # No story has enough jobs for a turn to need a second batch of the real size.
        self.batch_size = 1 if seed % 4 == 3 else MOST_DECISIONS
        # Nor has any job enough pods for its turns to summarize them.
        self.fewest_pods = 1 if seed % 3 else FEWEST_PODS_TO_SUMMARIZE
        self.history = [] if keep_history else None
        self.api = ApiServer(self.clock, self._notice)
        self.kube = Kube(self.api)
        self.faults = Faults(self.random, self.clock, redis, self.note)
        self.judge = _TurnJudge(self)
        self._judges = self.judge, NodeJudge(self.judge.require), PodJudge(self.judge.require)
        self.dashboards = Dashboards(self)
        self._cluster = Cluster(self)
        self._actions = []
        kinds = STORIES[self.story].kinds
        self._paths = {kind.path() for kind in kinds}
        self._transient = [kind for kind in kinds if kind not in (NAMESPACE, CONFIG_MAP)]

    def run(self):
        """Returns the first violation, if any."""
        story = STORIES[self.story]
        processes = Processes(self, [CONTROLLERS[name] for name in story.controllers], story.kinds)
        structlog.configure(processors=[self._catch_tracebacks])
        with processes.real_threads_replaced():
            try:
                self._tell(story, processes)
            finally:
                self.clock.stop()
        return next(iter(self.judge.violations), None)

    def act(self, function, *arguments):
        after = self.random.uniform(0, 8)
        self._actions.append(self.clock.spawn(_USER, function, *arguments, after=after))

    def note(self, text):
        if self.history is not None:
            actor = getattr(getcurrent(), "process", _USER)
            self.history.append(f"{self.clock.now - START:8.3f} {actor.name:10} {text}")

    def see_event(self, event):
        self.note(f"Event {event['reason']}: {event['message']}")

    def _tell(self, story, processes):
        if NAMESPACE in story.kinds:
            self.kube.create(NAMESPACE, {"metadata": {"name": "default"}})
        for role in ("watch", "watch", "worker", "worker", "worker"):
            processes.start(role)
        # Without beat, only schedules may wait.
        for _ in range(self.random.randint(story.needs_beat, 2)):
            processes.start("beat")
        unfinished = story.begin(self)
        self.clock.run(self.random.uniform(0.5, 1.5) * _STORM_SECONDS)
        self.faults.stop()
        self.note("the faults stop")
        self._settle(lambda: [*unfinished(), *self._unfinished_actions()])
        self.note("everything is deleted")
        for resource in self._transient:
            for obj in self.api.all(resource.path()):
                if "ownerReferences" not in obj["metadata"]:
                    self.kube.delete(resource, obj)
        self._settle(self._leftovers)

    def _settle(self, unfinished):
        deadline = self.clock.now + _PATIENCE_SECONDS
        while not self.judge.violations and (left := next(iter(unfinished()), None)):
            self.judge.require(self.clock.now < deadline, f"it never settled: {left}")
            self.clock.run(2)

    def _unfinished_actions(self):
        return ["a user still waits" for action in self._actions if not action.dead]

    def _leftovers(self):
        for resource in self._transient:
            for obj in self.api.all(resource.path()):
                yield f"{resource.kind} {obj['metadata']['name']} is left"
        for name in sorted(mentions(self.redis, "default/")):
            yield f"Redis still holds something in {name}"

    def _notice(self, write):
        plural, obj = write.kind.rpartition("/")[2], write.new or write.old
        verb = "update" if write.old and write.new else "create" if write.new else "remove"
        if self.history is not None:
            self.note(
                f"{verb} {plural} {obj['metadata']['name']} v{write.version} {_describe(obj)}"
            )
        self.judge.require(write.kind in self._paths, f"the story does not name {plural}")
        for judge in self._judges:
            judge.see(plural, write.old, write.new, self.clock.now, self.clock.turn_began)
        self._cluster.notice(write)
        self.clock.send(write.kind)

    def _catch_tracebacks(self, logger, level, entry):
        if entry.get("exc_info"):
            text = structlog.processors.format_exc_info(logger, level, entry)["exception"]
            self.judge.require(False, f"a bug was logged: {text}")
        raise structlog.DropEvent


def _describe(obj):
    metadata, status = obj["metadata"], obj.get("status", {})
    state = status.get("state")
    facts = [
        metadata["uid"],
        "deleting" if "deletionTimestamp" in metadata else "",
        status.get("phase") or status.get("jobDeploymentStatus"),
        state.get("phase") if isinstance(state, dict) else state,
        "suspended" if obj.get("spec", {}).get("suspend") else "",
        metadata.get("annotations", {}).get("batchyard.io/attempt"),
        status.get("batchyard"),
        status.get("admission", {}).get("clusterQueue"),
        hosts_of(obj) or obj.get("spec", {}).get("nodeSelector"),
        [each["type"] for each in status.get("conditions", ()) if each["status"] == "True"],
        obj.get("kind") != "Secret" and obj.get("data"),  # A token is random.
    ]
    return re.sub(r"['\"]", "", " ".join(str(fact) for fact in facts if fact))
