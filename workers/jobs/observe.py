"""Gathers what a decision needs: from the cache, and live where absence needs proof."""

from shared.api.indexes import parse_indexes
from shared.api.volcano.job import Job, pod_name
from shared.api.volcano.job_status import Phase
from workers.controller import Turn
from workers.jobs.actions import RESUMABLE, UNDER_WAY
from workers.jobs.decide import Observation
from workers.jobs.pod_states import Pod, trim_pod
from workers.jobs.watches import POD_WATCH
from workers.pods.writer import PodWriter


def observe(turn: Turn, job: Job, pods: PodWriter) -> Observation:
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
    )


def _recorded_names(job: Job) -> set[str]:
    """The pods whose absence would be an eviction."""
    if (job.status.state.phase or Phase.PENDING) not in UNDER_WAY | RESUMABLE:
        return set()
    return {
        pod_name(job.metadata.name, task, index)
        for task, record in job.status.batchyard.tasks.items()
        for index in parse_indexes(record.seen) - parse_indexes(record.succeeded)
    }
