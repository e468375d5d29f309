"""A mixed load, with the people who meddle in it and the kubelet that runs it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.resources import POD
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from shared.errors import Problem
from shared.kube.errors import AlreadyExists
from tests.support import queues
from tests.support.fates import (
    HANG,
    attempt_of,
    exit_code_of,
    fated_cron_job,
    fated_job,
    phase_of,
    record_of,
)
from tests.support.kubelet import exited, running

TICK_SECONDS = 10

_PLOTS = {
    "healthy": {},
    "failing": {"fates": [1, 1], "action": "RestartPod"},
    "evicted": {"fates": [HANG]},
    "queued": {"queue": "kept"},
    "tidied": {},
    "doomed": {"fates": [HANG]},
    "restarted": {"fates": [1]},
    "last": {"queue": "closed"},
}


class Load:
    """It acts on states, so a step that an outage cuts short is simply taken again."""

    def __init__(self, kube):
        self._kube = kube
        self._numbers = count()
        self._unsent = []
        self._stopping = threading.Event()
        steps = (self._send, self._be_the_kubelet, self._meddle)
        self._threads = [threading.Thread(target=self._repeat, args=(step,)) for step in steps]

    def __enter__(self):
        self._kube.create(RESOURCE_FLAVOR, queues.flavor())
        for name in ("kept", "closed"):
            self._kube.create(CLUSTER_QUEUE, queues.cluster_queue(name, cpu=8))
            self._kube.create(LOCAL_QUEUE, queues.local_queue(name))
        self._kube.create(CRON_JOB, fated_cron_job(TICK_SECONDS))
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def submit(self, jobs):
        for _ in range(jobs):
            number = next(self._numbers)
            plot = list(_PLOTS)[number % len(_PLOTS)]
            manifest = fated_job(f"{plot}{number}", 2, **_PLOTS[plot])
            manifest["metadata"]["labels"]["plot"] = plot
            self._unsent.append(manifest)

    def close_a_queue(self):
        self._kube.delete(CLUSTER_QUEUE, self._kube.get(CLUSTER_QUEUE, None, "closed"))

    def all_sent(self):
        return not self._unsent

    def unfinished(self):
        if self._kube.get(CLUSTER_QUEUE, None, "closed"):
            yield "the deleted ClusterQueue is still there"
        for job in self._kube.list(JOB, labels="plot,plot!=last"):
            if phase_of(job) != "Completed":
                yield f"job {job['metadata']['name']} is {job.get('status', {}).get('state')}"

    def _repeat(self, step):
        while not self._stopping.wait(0.5):
            with suppress(Problem):
                step()

    def _send(self):
        for manifest in self._unsent[:10]:
            with suppress(AlreadyExists):
                self._kube.create(JOB, manifest)
            self._unsent.pop(0)

    def _be_the_kubelet(self):
        def advance(pod):
            with suppress(Problem):
                if pod["status"]["phase"] == "Pending":
                    self._kube.patch(POD, pod, {"status": running()}, "status")
                elif (code := exit_code_of(pod)) != HANG:
                    self._kube.patch(POD, pod, {"status": exited(code)}, "status")

        live = self._kube.list(POD, fields="status.phase!=Succeeded,status.phase!=Failed")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(advance, live))

    def _meddle(self):
        for job in self._kube.list(JOB, labels="plot in (doomed,evicted,tidied),!meddled"):
            name, plot = job["metadata"]["name"], job["metadata"]["labels"]["plot"]
            if plot == "doomed":
                self._kube.delete(JOB, job) if "status" in job else None
            elif 0 in record_of(job, "seen" if plot == "evicted" else "succeeded"):
                pod = self._kube.get(POD, "default", f"{name}-main-0")
                if pod and attempt_of(pod) == 0:
                    self._kube.delete(POD, pod)
                self._kube.patch(JOB, job, {"metadata": {"labels": {"meddled": "yes"}}})
