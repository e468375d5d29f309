"""The faults. Each method harms something, and returns once it is there again."""

import signal
import time

from shared.api.resources import POD
from shared.api.times import parse_time
from shared.api.volcano.job import JOB
from shared.store.keys import Key
from shared.store.leases import KEY_LEASE_SECONDS
from shared.store.scripts import PREFIX
from tests.support.fates import HANG, fated_job, record_of
from tests.support.waiting import eventually

PATIENCE_SECONDS = 300


class Faults:
    def __init__(self, plane, gateway, servers, port, deployment):
        self._plane, self._gateway, self._deployment = plane, gateway, deployment
        self._servers, self._port, self._redis = servers, port, servers.client(port)
        self._running = {"watch": [], "worker": [], "beat": []}
        self.redis_losses = []
        self.recoveries = []
        """What recovered, in how many seconds, and the aim."""
        self._start("watch").wait_for("listed")
        for role in ("watch", "worker", "worker", "beat"):
            self._start(role)

    def kill_a_worker(self):
        keys = self._freeze_a_busy_worker()
        killed_at = self._replace("worker", signal.SIGKILL)

        def served():
            claims = [c for c in self._deployment.records("claimed") if c["claimed_at"] > killed_at]
            times = [next((c["claimed_at"] for c in claims if c["key"] == k), 0) for k in keys]
            return all(times) and max(times)

        served_at = eventually(served, PATIENCE_SECONDS, every=1)
        self.recoveries.append(("a killed worker's keys are served", served_at - killed_at, 10))

    def pause_a_worker_a_watcher_and_beat(self):
        self._freeze_a_busy_worker()
        self._busiest_watcher_first()
        paused = [processes[0] for processes in self._running.values()]
        for process in paused:
            process.signal(signal.SIGSTOP)
        time.sleep(KEY_LEASE_SECONDS + 2)
        for process in paused:
            process.signal(signal.SIGCONT)

    def kill_a_watcher_and_beat(self):
        self._replace("beat", signal.SIGKILL)
        self._time_takeover(signal.SIGKILL, "a killed watcher's standby takes over", 10)

    def terminate_a_watcher_and_a_worker(self):
        self._time_takeover(signal.SIGTERM, "a terminated watcher's standby takes over", 2)
        self._replace("worker", signal.SIGTERM)

    def restore_an_old_snapshot(self):
        self._redis.save()
        time.sleep(4)
        self._restart_redis()
        (self._servers.folder / f"{self._port}.rdb").unlink()

    def empty_redis(self):
        self._restart_redis()

    def run_redis_out_of_memory(self):
        self._redis.config_set("maxmemory", 1)
        time.sleep(4)
        self._redis.config_set("maxmemory", 0)

    def answer_429_and_500(self):
        self._gateway.failing = 0.5
        for _ in range(8):
            self._gateway.hang_up()
            time.sleep(0.5)
        self._gateway.failing = 0
        assert self._gateway.errors_sent

    def restart_the_api_server_and_lose_its_history(self):
        """Changes go on while batchyard is shut out, and the new server cannot replay them."""
        lists = len(self._deployment.records("listed"))
        self._gateway.failing = 1
        self._gateway.hang_up()
        time.sleep(2)
        self._plane.start("kube-apiserver")
        self._gateway.failing = 0
        eventually(lambda: len(self._deployment.records("listed")) > lists, PATIENCE_SECONDS, 1)

    def empty_redis_under_live_jobs(self, count):
        """Work has resumed when a new job, which queues behind all the others, has its pod."""
        kube = self._plane.kube
        for number in range(count):
            manifest = fated_job(f"live{number}", 1, [HANG])
            manifest["metadata"]["labels"]["live"] = "yes"
            kube.create(JOB, manifest)

        def all_live():
            return all(record_of(job, "seen") for job in kube.list(JOB, labels="live"))

        eventually(all_live, PATIENCE_SECONDS, every=2)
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
        for watcher in self._running["watch"]:
            watcher.wait_for("watching")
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
