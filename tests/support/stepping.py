"""The real writer and runner, moved one step at a time, so a test can force an interleaving."""

import time

from shared.kube.discovery import is_served
from shared.kube.listwatch import Changes, ListEnded, list_and_watch
from shared.store import sweep
from shared.store.scripts import Scripts
from shared.store.streams import StreamLease
from workers.registry import CONTROLLERS
from workers.runtime.runner import Runner
from workers.watch.cache_writer import CacheWriter


class Stepper:
    def __init__(self, controller, kube, redis_client):
        self.controller = controller
        self.kube = kube
        self._skipped = 0
        self.scripts = Scripts(redis_client, lambda: time.time() + self._skipped)
        self.wake_ups = []
        self.runner = Runner(self.scripts, kube, self.wake_ups.extend)
        self.leases = {s: StreamLease.acquire(self.scripts, s) for s in controller.streams}
        self.relist()

    def skip(self, seconds):
        self._skipped += seconds

    def start_over(self):
        """What the watch process does when it finds that the cache is lost, or in doubt."""
        for stream, lease in self.leases.items():
            lease.release()
            self.leases[stream] = StreamLease.acquire(self.scripts, stream)
        self.relist()
        self.wake_ups += sweep.repeat_lost_wake_ups(
            self.scripts, self.controller.name, self.controller.streams
        )

    def relist(self, *watches):
        """Brings these streams, or all, up to date without the events in between."""
        for watch in watches or self.controller.watches:
            writer = CacheWriter(watch, self.leases[watch.stream], self.kube)
            if watch.optional and not is_served(self.kube, watch.resource):
                self.wake_ups += writer.post_as_absent()
                continue
            for update in list_and_watch(self.kube, watch.resource, labels=watch.labels):
                self.wake_ups += writer.post(update)
                if isinstance(update, ListEnded):
                    break

    def deliver(self, watch, kind, obj):
        """Posts one stream's events, up to and including the first of this kind for this object."""
        lease = self.leases[watch.stream]
        for batch in self.kube.watch(watch.resource, lease.version, labels=watch.labels):
            for event in (event for event in batch if event["type"] != "BOOKMARK"):
                metadata = event["object"]["metadata"]
                update = Changes([event], metadata["resourceVersion"])
                self.wake_ups += CacheWriter(watch, lease, self.kube).post(update)
                if (event["type"], metadata["uid"]) == (kind, obj["metadata"]["uid"]):
                    return
        raise AssertionError(f"no {kind} event came")

    def run_turns(self):
        """Returns each turn's summary, or how it ended if it has none."""
        summaries = []
        while self.wake_ups:
            wake_up = self.wake_ups.pop(0)
            ending = self.runner.run(CONTROLLERS[wake_up.key.controller], wake_up)
            summaries.append(ending.summary or ending.result)
        return summaries

    def catch_up(self):
        self.relist()
        return self.run_turns()
