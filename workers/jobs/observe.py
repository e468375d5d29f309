"""Gathers what a decision needs: from the cache, and live where absence needs proof."""

from shared.api.indexes import parse_indexes
from shared.api.resources import POD, Json
from shared.api.volcano.job import JOB_NAME_LABEL, Job, pod_name
from shared.api.volcano.job_status import Phase
from workers.controller import Turn
from workers.jobs.actions import RESUMABLE, UNDER_WAY
from workers.jobs.decide import Observation
from workers.jobs.memo import Memo
from workers.jobs.pod_states import Pod, trim_pod
from workers.jobs.watches import POD_WATCH


def observe(turn: Turn, job: Job, memo: Memo) -> Observation:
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
    found = list(filter(None, turn.in_parallel(lambda name: _find(turn, job, name), unproven)))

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


def keep_watching(turn: Turn, job: Job, pod: Json) -> None:
    """Without its label, one of our pods is hidden from the watch."""
    if JOB_NAME_LABEL not in pod["metadata"].get("labels", {}):
        turn.kube.patch(POD, pod, {"metadata": {"labels": {JOB_NAME_LABEL: job.metadata.name}}})


def _recorded_names(job: Job) -> set[str]:
    """The pods whose absence would be an eviction."""
    if (job.status.state.phase or Phase.PENDING) not in UNDER_WAY | RESUMABLE:
        return set()
    return {
        pod_name(job.metadata.name, task, index)
        for task, record in job.status.batchyard.tasks.items()
        for index in parse_indexes(record.seen) - parse_indexes(record.succeeded)
    }


def _find(turn: Turn, job: Job, name: str) -> Pod | None:
    pod = turn.kube.get(POD, job.metadata.namespace, name)
    if pod is None or (trimmed := trim_pod(pod))["job"].get("uid") != job.metadata.uid:
        return None
    keep_watching(turn, job, pod)
    return Pod.from_trimmed(trimmed)
