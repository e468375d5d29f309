"""Admission's real turn against objects in memory, on a clock that the test moves.

tests/integration shows the same paths on the real servers.
"""

import itertools
from collections import defaultdict
from functools import partial

import orjson

from shared.admission.config import AdmissionSettings
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import full_name
from shared.api.resources import CONFIG_MAP, LISTED
from shared.kube.client import Kube
from shared.store.leases import Change
from shared.store.ledgers import Row
from tests.simulation.api import ApiServer
from tests.support import queues
from workers.controllers.admission.controller import QUOTA, reconcile

_VERSIONS = itertools.count()
WATCHES = {watch.resource.kind: watch for watch in QUOTA.watches}
_KINDS = {each.plural: each.kind for each in (CONFIG_MAP, *(w.resource for w in QUOTA.watches))}


class Api:
    """The simulation's API server. Admission's writes pass through `intercept`."""

    def __init__(self):
        self.now = 1_800_000_000.0
        self._server = ApiServer(self, self._notice)
        self.kube = Kube(self._server)
        """For everybody but admission."""
        self.objects = defaultdict(dict)
        self.events = defaultdict(list)
        self.writes = []
        self.intercept = lambda kind, write: write()
        self.on_change = lambda kind, old, new: None

    def request(self, method, path, *arguments, **options):
        send = partial(self._server.request, method, path, *arguments, **options)
        if method == "GET":
            return send()
        kind = next(_KINDS[part] for part in reversed(path.split("/")) if part in _KINDS)
        self.writes.append((method, path))
        return self.intercept(kind, send)

    def _notice(self, write):
        kind, obj = _KINDS[write.kind.rpartition("/")[2]], write.new or write.old
        self.objects[kind][full_name(obj)] = obj
        if write.new is None:
            del self.objects[kind][full_name(obj)]
        self.events[kind].append((obj, write.new is None))
        self.on_change(kind, write.old, write.new)


class Store:
    """The cache, the mailbox and the ledger."""

    def __init__(self):
        self.cache = defaultdict(dict)
        self.mail = {}
        """Each change, with its object's last state."""
        self.tables = defaultdict(dict)
        self.log = []
        self.next_version = None
        self.rows_read = 0

    def rows(self, tables):
        return self._read((table, name) for table in tables for name in self.tables[table])

    def rows_changed_since(self, version):
        changed = {}
        for logged, rows in reversed(self.log):
            if logged == version:
                return self._read(changed)
            changed |= dict.fromkeys(rows)
        return None

    def _read(self, names):
        rows = [Row(table, name, self.tables[table].get(name)) for table, name in names]
        self.rows_read += len(rows)
        return rows

    def commit(self, rows):
        self.log.append((self.next_version, [row[:2] for row in rows]))
        for table, name, text in rows:
            self.tables[table][name] = text
            if text is None:
                del self.tables[table][name]

    def post(self, watch, obj, gone):
        name, cached = full_name(obj), self.cache[watch.stream]
        trimmed = obj if obj is cached.get(name) else orjson.loads(orjson.dumps(watch.trim(obj)))
        for each in filter(None, (cached.pop(name, None), trimmed)):
            change = Change(0, watch.stream, name, each["metadata"]["uid"])
            if watch.keys(each) or change in self.mail:
                self.mail[change] = each
        if not gone:
            cached[name] = trimmed


class _Context:
    def __init__(self, world):
        self.ledger, self.kube, self.now = world.store, Kube(world.api), world.api.now
        self.mail = list(world.store.mail)
        self.memory = next(world.memories)
        self.ledger.next_version = next(_VERSIONS)
        self.send_event = lambda resource, subject, event: world.events.append(event)

    def look_up(self, watch, names):
        self.ledger.rows_read += len(names)
        cached = self.ledger.cache[watch.stream]
        return {name: cached[name] for name in names if name in cached}

    def last_states(self, changes):
        return {change.uid: self.ledger.mail[change] for change in changes}

    def cached_names(self, watch):
        return iter(list(self.ledger.cache[watch.stream]))

    def in_parallel(self, call, items):
        return [call(item) for item in items]


class World:
    def __init__(self, *objects, **settings):
        self.api, self.store, self.settings = Api(), Store(), AdmissionSettings(**settings)
        self.memories = itertools.cycle([{}, {}])
        """Two worker processes take the turns, so each must catch up with the other."""
        self.events, self.timer, self.again = [], None, False
        self.mark_listed()
        for obj in objects:
            self.add(obj)

    # The machinery.

    def deliver(self, kind, count=None):
        events = self.api.events[kind]
        for obj, gone in events[:count]:
            self.store.post(WATCHES[kind], obj, gone)
        del events[:count]

    def relist(self):
        for kind, watch in WATCHES.items():
            self.api.events[kind].clear()
            self.store.cache[watch.stream].pop(LISTED, None)
            for obj in list(self.store.cache[watch.stream].values()):
                self.store.post(watch, obj, gone=True)
            for obj in self.api.objects[kind].values():
                self.store.post(watch, obj, gone=False)
        self.mark_listed()

    def mark_listed(self, kinds=("Node", "Pod"), listed=True):
        for stream in (WATCHES[kind].stream for kind in kinds):
            mark = {"metadata": {"name": LISTED, "uid": LISTED}}
            self.store.mail[Change(0, stream, LISTED, LISTED)] = mark
            self.store.cache[stream][LISTED] = mark
            if not listed:
                del self.store.cache[stream][LISTED]

    def turn(self, commit=True):
        result = reconcile(_Context(self), self.settings)
        if commit:
            self.store.mail.clear()
            self.store.commit(result.ledger)
            self.timer, self.again = result.timer, result.again
            if result.background_call:
                result.background_call()
            if result.relist:
                self.relist()

    def settle(self, seconds=0):
        """Runs turns until nothing is left to do, with the timers of the next `seconds`."""
        until = self.api.now + seconds
        for _ in range(500):
            for kind in WATCHES:
                self.deliver(kind)
            if not self.store.mail and not self.again:
                if self.timer is None or self.timer > until:
                    self.api.now = until
                    return self
                self.api.now = max(self.api.now, self.timer)
            self.turn()
        raise AssertionError("admission never comes to rest")

    # What people and jobs' controllers do.

    def add(self, obj):
        self.api.kube.create(WATCHES[obj["kind"]].resource, obj)

    def submit(self, name, queue, *pod_sets, **fields):
        """Each Workload is a second younger than the last."""
        self.settle(1)
        self.add(queues.workload(name, queue, *pod_sets, **fields))
        return self.settle()

    def get(self, name, kind="Workload"):
        return self.api.objects[kind].get(name) or self.api.objects[kind].get(f"default/{name}")

    def edit(self, name, kind="Workload", **patch):
        part = "status" if "status" in patch else ""
        self.api.kube.patch(WATCHES[kind].resource, self.get(name, kind), patch, part)
        return self

    def delete(self, name, kind="Workload"):
        self.api.kube.delete(WATCHES[kind].resource, self.get(name, kind))
        return self

    def finish(self, name):
        return self.edit(name, status=queues.finished(self.get(name)))

    def release(self, name):
        return self.edit(name, status=queues.released(self.get(name)))

    # What there is to see.

    def workloads(self):
        """The unfinished ones."""
        everyone = self.api.objects[WORKLOAD.kind].values()
        return {w["metadata"]["name"]: w for w in everyone if not queues.is_true(w, "Finished")}

    def warnings(self):
        return [event for event in self.events if event.warning]

    def having(self, type):
        return sorted(name for name, w in self.workloads().items() if queues.is_true(w, type))

    def condition(self, name, type, kind="Workload"):
        found = queues.condition(self.get(name, kind), type)
        return found.get("reason"), found.get("message")

    def assigned(self, name, field="flavors"):
        return [
            each.get(field) for each in self.get(name)["status"]["admission"]["podSetAssignments"]
        ]


def world_of(*objects, **settings):
    """With the flavor `default`, and a LocalQueue for each ClusterQueue."""
    names = [obj["metadata"]["name"] for obj in objects if obj["kind"] == "ClusterQueue"]
    return World(queues.flavor(), *objects, *map(queues.local_queue, names), **settings).settle()
