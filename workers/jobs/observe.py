"""Gathers what a decision needs: from the cache, and live where absence needs proof."""

from dataclasses import replace

from shared.api.indexes import parse_indexes
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.volcano.job import Job, pod_name
from shared.api.volcano.job_status import Phase
from workers.controller import Turn
from workers.gate.demand import Grant
from workers.gate.gate import Gate
from workers.jobs.actions import RESUMABLE, UNDER_WAY
from workers.jobs.decide import Observation
from workers.jobs.demand import demand_of
from workers.jobs.pod_states import Pod, trim_pod
from workers.jobs.watches import POD_WATCH
from workers.pods.writer import PodWriter


def observe(turn: Turn, job: Job, pods: PodWriter, gate: Gate, obstacle: str) -> Observation:
    memo = pods.memo
    present, departed = (list(map(Pod.from_trimmed, each)) for each in turn.members(POD_WATCH))
    memo.forget_what_the_cache_shows(
        known={pod.uid for pod in (*present, *departed)},
        live={pod.uid for pod in present if not pod.deleting},
        now=turn.now,
    )

    # A departed pod that was being deleted needs no further proof.
    unproven = {pod.name for pod in departed if not pod.deleting} | (
        _recorded_names(job) - {pod.name for pod in departed}
    )
    unproven -= {pod.name for pod in present}
    found = [
        Pod.from_trimmed(trim_pod(pod)) for pod in turn.in_parallel(pods.find, unproven) if pod
    ]

    arrival = {letter.uid: letter.sequence for letter in turn.mail}
    found_uids = {pod.uid for pod in found}
    return Observation(
        job,
        pods=sorted([*present, *found], key=lambda pod: (arrival.get(pod.uid, 0), pod.name)),
        gone=[pod for pod in departed if pod.uid not in found_uids],
        being_created=memo.created,
        being_deleted=memo.deleted,
        refusal=memo.refusal.message if memo.refusal else "",
        grant=_grant(turn, job, gate, obstacle),
    )


def _grant(turn: Turn, job: Job, gate: Gate, obstacle: str) -> Grant | None:
    grant = gate.grant(demand_of(job, job.status))
    if QUEUE_LABEL not in job.metadata.labels and job.spec.queue == "default":
        undecided = not grant.seats and _is_under_way(job)
        # Read live, since a queue and its first job are often applied together.
        if job.status.batchyard.without_quota or (
            undecided and not turn.kube.get(LOCAL_QUEUE, job.metadata.namespace, "default")
        ):
            return None
    return replace(grant, waiting=obstacle) if obstacle else grant


def _is_under_way(job: Job) -> bool:
    return (job.status.state.phase or Phase.PENDING) in UNDER_WAY | RESUMABLE


def _recorded_names(job: Job) -> set[str]:
    """The pods whose absence would be an eviction."""
    if not _is_under_way(job):
        return set()
    return {
        pod_name(job.metadata.name, task, index)
        for task, record in job.status.batchyard.tasks.items()
        for index in parse_indexes(record.seen) - parse_indexes(record.succeeded)
    }
