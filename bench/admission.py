"""How fast Workloads are admitted, beside a bare client that writes the same statuses."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from statistics import median

from bench.changes import changes
from bench.report import compare
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.workload import WORKLOAD
from tests.support.namespace import Namespace
from tests.support.queues import condition, finished, is_true
from tests.support.team import Team
from tests.support.waiting import eventually

REFERENCE = "Bare client"


def backlog_rate(rig, size=1000):
    """Each run ends when a watch has shown the last admission."""

    def run(by_hand):
        with open_team(rig, cpu=size + 1) as (team, status):
            set_spec(team, stopPolicy="Hold")
            team.wait_for_queue("Stopped")
            backlog = fill(rig, team, size)
            admissions = Admissions(team)
            cost, before = rig.meter(time.process_time if by_hand else None), rig.cpu_by_process()
            with rig.paused() if by_hand else nullcontext(), ThreadPoolExecutor(1) as background:
                started, admit = time.perf_counter(), partial(write_admission, team, status)
                if by_hand:
                    released = background.submit(rig.in_parallel, admit, backlog)
                else:
                    released = background.submit(set_spec, team, stopPolicy="None")
                for _ in range(size):
                    last = next(admissions)
                profile = rig.cpu_since(before)
                released.result()
            rig.settle()
            return {"admissions/s": size / (last - started)} | cost(size) | profile

    runs = {"batchyard": partial(run, False), REFERENCE: partial(run, True)}
    compare(
        f"Admissions per second, {size} released at once", rig.rounds, runs, REFERENCE, at_least=0.8
    )


def idle_latency(rig, count=25):
    def run(by_hand):
        with (
            open_team(rig, cpu=count + 1) as (team, status),
            rig.paused() if by_hand else nullcontext(),
        ):
            admissions, delays = Admissions(team), []
            cost = rig.meter(time.process_time if by_hand else None)
            for number in range(count):
                started = time.perf_counter()
                created = team.submit(f"w{number}")
                if by_hand:
                    write_admission(team, status, created)
                delays.append(next(admissions) - started)
                time.sleep(0.05 if by_hand else 0.13)
            return {"ms": median(delays) * 1000} | cost(count)

    runs = {"batchyard": partial(run, False), REFERENCE: partial(run, True)}
    compare(
        "Submit to admitted on an idle cluster, median", rig.rounds, runs, REFERENCE, at_most=2.5
    )


def cost_under_backlog(rig, sizes=(1000, 10_000), count=25):
    """Each queue has room for one Workload, so each that finishes lets one in."""

    def run(rig, team):
        admissions, delays = Admissions(team), []
        workloads = rig.kube.list(WORKLOAD, team.name)
        (running,) = [w for w in workloads if is_true(w, "Admitted") and not is_true(w, "Finished")]
        rig.settle()
        cost = rig.meter()
        for _ in range(count):
            started = time.perf_counter()
            rig.kube.patch(WORKLOAD, running, {"status": finished(running)}, "status")
            delays.append(next(admissions) - started)
            running = admissions.latest
            time.sleep(0.13)
        return {"ms": median(delays) * 1000} | cost(count)

    def backlog(rig, size):
        team, _ = new_team(rig, cpu=1)
        fill(rig, team, size + count * rig.rounds)
        return partial(run, rig, team)

    # A cluster for each backlog, so that the smaller does not pay for the larger.
    small, large = sizes
    with rig.twin() as twin:
        runs = {f"{small:,} pending": backlog(twin, small)}
        runs[f"{large:,} pending"] = backlog(rig, large)
        title = "One Workload finishes, to the next admitted, median"
        compare(title, rig.rounds, runs, next(iter(runs)), at_most=1.5)


def new_team(rig, cpu, memory=None):
    """Also returns a status that batchyard wrote there, for the bare client to repeat."""
    team = Team(Namespace(rig.kube))
    team.open(cpu, memory)
    team.submit("first")
    status = team.wait_for("first", Admitted="Admitted")["status"]
    rig.settle()
    return team, status


@contextmanager
def open_team(rig, cpu):
    team, status = new_team(rig, cpu)
    with team:
        yield team, status
        set_spec(team, stopPolicy="Hold")  # Or each deletion would admit the next.
        # One request for all of them would time out.
        rig.in_parallel(partial(rig.kube.delete, WORKLOAD), rig.kube.list(WORKLOAD, team.name))


def set_spec(team, **spec):
    team.kube.patch(CLUSTER_QUEUE, team.queue(), {"spec": spec})


def fill(rig, team, size):
    """Returns the backlog once each of its Workloads has been told why it waits."""

    def told():
        waiting = [w for w in rig.kube.list(WORKLOAD, team.name) if not is_true(w, "Admitted")]
        return all(condition(w, "QuotaReserved") for w in waiting) and waiting

    rig.in_parallel(team.submit, [f"w{number:05d}" for number in range(size)])
    rig.settle()
    return eventually(told, seconds=900, every=5)


def write_admission(team, status, workload):
    team.kube.apply_status(WORKLOAD, workload, status | {"resourceRequests": []}, "kueue-admission")


class Admissions:
    """Yields the time at which each admission in a team's namespace is heard of."""

    def __init__(self, team):
        self._changed = (event["object"] for event in changes(team.kube, WORKLOAD, team.name))
        self.latest = None

    def __next__(self):
        self.latest = next(
            w for w in self._changed if is_true(w, "Admitted") and not is_true(w, "Finished")
        )
        return time.perf_counter()
