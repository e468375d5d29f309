"""The faults. Each method harms something, and returns once it is there again."""

import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from shared.api.resources import NAMESPACE, POD
from shared.api.times import parse_time
from shared.api.volcano.job import JOB
from shared.store.keys import Key, backlog_of
from shared.store.leases import KEY_LEASE_SECONDS
from shared.store.scripts import PREFIX
from tests.support.fates import HANG, fated_job, record_of
from tests.support.waiting import eventually
from workers.registry import CONTROLLERS

PATIENCE_SECONDS = 300
NO_WATCH_CACHE = "--watch-cache=false"
"""The API server begins with it, since its cache would go on serving what etcd has compacted."""

_TRANSIT_SECONDS = 0.3


class Faults:
    def __init__(self, plane, gateway, servers, port, deployment, outage_seconds):
        self._plane, self._gateway, self._deployment = plane, gateway, deployment
        self._servers, self._port, self._redis = servers, port, servers.client(port)
        self._running = {"watch": [], "worker": [], "beat": []}
        self._outage_seconds = outage_seconds
        self.redis_losses = []
        self.recoveries = []
        """What recovered, in how many seconds, and the aim."""
        for role in ("watch", "watch", "worker", "worker", "beat"):
            self._start(role)

    def kill_a_worker_a_watcher_and_beat(self):
        self._wait_for_the_watchers()
        keys = self._freeze_a_busy_worker()
        killed_at = self._replace("worker", signal.SIGKILL)
        self._replace("beat", signal.SIGKILL)
        self._time_takeover(signal.SIGKILL, "a killed watcher's standby takes over", 10)
        self._time_claims(keys, killed_at, "a killed worker's keys are served", 10)

    def pause_a_worker_a_watcher_and_beat(self):
        self._freeze_a_busy_worker()
        self._busiest_watcher_first()
        paused = [processes[0] for processes in self._running.values()]
        for process in paused:
            process.signal(signal.SIGSTOP)
        time.sleep(KEY_LEASE_SECONDS + 2)
        for process in paused:
            process.signal(signal.SIGCONT)

    def terminate_a_worker_and_a_watcher(self):
        """The worker's pool is stopped meanwhile, as if its turns were long."""
        self._wait_for_the_watchers()
        worker = self._running["worker"][0]
        worker.signal_children(signal.SIGSTOP)
        keys = eventually(self._keys_in_transit, PATIENCE_SECONDS, every=0.1)
        ended_at = time.time()
        worker.popen.terminate()
        self._time_claims(keys, ended_at, "a terminated worker's wake-ups are served", 2)
        self._running["worker"].pop(0).signal(signal.SIGCONT)
        self._start("worker")
        self._time_takeover(signal.SIGTERM, "a terminated watcher's standby takes over", 2)

    def restore_an_old_snapshot(self):
        self._redis.save()
        time.sleep(self._outage_seconds)
        self._restart_redis()
        (self._servers.folder / f"{self._port}.rdb").unlink()

    def empty_redis(self):
        self._restart_redis()

    def run_redis_out_of_memory(self):
        self._redis.config_set("maxmemory", 1)
        time.sleep(self._outage_seconds)
        self._redis.config_set("maxmemory", 0)

    def answer_429_and_500(self):
        self._gateway.failing = 0.5
        for _ in range(2 * self._outage_seconds):
            self._gateway.hang_up()
            time.sleep(0.5)
        self._gateway.failing = 0
        assert self._gateway.errors_sent

    def compact_the_watch_history(self):
        with self._shut_out():
            _, revision = next(self._plane.kube.pages(NAMESPACE))
            etcdctl = [self._plane.kubectl.with_name("etcdctl"), "--endpoints=unix://etcd.sock:0"]
            command = [*etcdctl, "--command-timeout=60s", "compact", revision]
            subprocess.run(
                command, cwd=self._plane.state.run, check=True, stdout=subprocess.DEVNULL
            )

    def restart_the_api_server(self):
        with self._shut_out():
            self._plane.components["kube-apiserver"].command.remove(NO_WATCH_CACHE)
            self._plane.start("kube-apiserver")

    def empty_redis_under_live_jobs(self, count):
        """Work has resumed when a new job, which queues behind all the others, has its pod."""
        kube = self._plane.kube
        with ThreadPoolExecutor(4) as pool:
            manifests = (fated_job(f"live{number}", 1, [HANG]) for number in range(count))
            list(pool.map(partial(kube.create, JOB), manifests))

        def all_live():
            return all(record_of(job, "seen") for job in kube.list(JOB))

        eventually(all_live, PATIENCE_SECONDS, every=1 + count / 500)
        self._restart_redis()
        back_at = time.time()
        eventually(lambda: self._redis.sismember(PREFIX + "synced", "jobs/jobs"), PATIENCE_SECONDS)
        kube.create(JOB, fated_job("newcomer", 1, [HANG]))
        eventually(lambda: kube.get(POD, "default", "newcomer-main-0"), PATIENCE_SECONDS, 0.1)
        what = f"work resumes on an empty Redis, with {count} live jobs"
        self.recoveries.append((what, time.time() - back_at, 15))

    def wait_for_a_turn(self):
        """So that each fault is recovered from, and not hidden by the next."""
        now = time.time()

        def committed():
            return any(each["claimed_at"] > now for each in self._deployment.records("committed"))

        eventually(committed, PATIENCE_SECONDS, every=0.5)

    def dead_processes(self):
        living = [process for processes in self._running.values() for process in processes]
        return [process for process in living if process.popen.poll() is not None]

    @contextmanager
    def _shut_out(self):
        """Changes go on meanwhile. If they can be replayed afterwards, the fault has not struck."""

        def pod_lists():
            return sum(each["stream"] == "jobs/pods" for each in self._deployment.records("listed"))

        before = eventually(pod_lists, PATIENCE_SECONDS)
        self._gateway.failing = 1
        self._gateway.hang_up()
        time.sleep(self._outage_seconds / 2)
        yield
        self._gateway.failing = 0
        eventually(lambda: pod_lists() > before, PATIENCE_SECONDS, every=0.2)

    def _keys_in_transit(self):
        """Those that a worker has taken from their queue, and has not claimed for a while."""
        before = time.time() - _TRANSIT_SECONDS
        return [
            key
            for name in CONTROLLERS
            if not self._redis.llen(backlog_of(name))
            for key in self._redis.zrangebyscore(f"{PREFIX}woken:{name}", 1, before)
        ]

    def _time_claims(self, keys, since, what, aim):
        def served():
            claims = [c for c in self._deployment.records("claimed") if c["claimed_at"] > since]
            times = [
                min((c["claimed_at"] for c in claims if c["key"] == k), default=0) for k in keys
            ]
            return all(times) and max(times)

        self.recoveries.append((what, eventually(served, PATIENCE_SECONDS, 0.2) - since, aim))

    def _wait_for_the_watchers(self):
        for watcher in self._running["watch"]:
            watcher.wait_for("watching")

    def _start(self, role):
        self._running[role].append(self._deployment.start(role))
        return self._running[role][-1]

    def _replace(self, role, number):
        process, now = self._running[role].pop(0), time.time()
        if number == signal.SIGKILL:
            process.kill()
        else:
            process.popen.send_signal(number)
        self._start(role)
        return now

    def _freeze_a_busy_worker(self):
        """Stops the oldest worker in the middle of turns, and returns their keys."""
        worker = self._running["worker"][0]

        def leased():
            return set(self._redis.zrange(PREFIX + "leases", 0, -1))

        def caught():
            if not leased():
                return None
            worker.signal(signal.SIGSTOP)
            ended = {turn["claimed_at"] for turn in worker.records("turn")}
            since = time.time() - KEY_LEASE_SECONDS
            claims = (each for each in worker.records("claimed") if each["claimed_at"] > since)
            keys = {each["key"] for each in claims if each["claimed_at"] not in ended} & leased()
            if not any(Key.parse(key).controller == "jobs" for key in keys):
                worker.signal(signal.SIGCONT)
                time.sleep(0.1)
                return None
            return keys

        return eventually(caught, PATIENCE_SECONDS, every=0.005)

    def _holders(self):
        """By stream, the watcher that took it last."""
        taken = [
            (each["timestamp"], each["stream"], watcher)
            for watcher in self._running["watch"]
            for each in watcher.records("took a stream")
        ]
        return {stream: watcher for _, stream, watcher in sorted(taken, key=lambda each: each[0])}

    def _busiest_watcher_first(self):
        holders = list(self._holders().values())
        self._running["watch"].sort(key=holders.count, reverse=True)

    def _time_takeover(self, number, what, aim):
        self._busiest_watcher_first()
        victim = self._running["watch"][0]
        streams = {stream for stream, watcher in self._holders().items() if watcher is victim}
        ended_at = self._replace("watch", number)

        def taken_over():
            records = (r for each in self._running["watch"] for r in each.records("took a stream"))
            taken = [(parse_time(each["timestamp"]), each["stream"]) for each in records]
            first = {stream: at for at, stream in sorted(taken, reverse=True) if at > ended_at}
            return streams <= first.keys() and max(first[stream] for stream in streams)

        taken_at = eventually(taken_over, PATIENCE_SECONDS, every=0.5)
        self.recoveries.append((what, taken_at - ended_at, aim))

    def _restart_redis(self):
        self._servers.kill(self._port)
        self.redis_losses.append(time.time())
        time.sleep(1)
        self._servers.start(port=self._port)
        self._redis = self._servers.client(self._port)
