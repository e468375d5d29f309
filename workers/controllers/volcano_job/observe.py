"""Gathers what a decision needs: from the cache, and live where absence needs proof."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from shared.api.indexes import parse_indexes
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.resources import Json
from shared.api.volcano.command import Command
from shared.api.volcano.job import Job, pod_name
from shared.api.volcano.job_status import Phase
from shared.api.volcano.queue import QUEUE
from shared.settings import settings
from workers.controllers.volcano_job.actions import RESUMABLE, UNDER_WAY
from workers.controllers.volcano_job.decide import Observation
from workers.controllers.volcano_job.demand import demand_of
from workers.controllers.volcano_job.memo import JobMemo
from workers.controllers.volcano_job.pod_states import ENDED, Pod, trim_pod
from workers.controllers.volcano_job.seating import GangTimeout
from workers.controllers.volcano_job.watches import COMMAND_WATCH, POD_WATCH
from workers.jobframework.decide import is_settled
from workers.jobframework.demand import Grant
from workers.jobframework.gate import Gate, quota_is_served
from workers.jobframework.pods.writer import PodWriter
from workers.runtime.controller import ReconcileContext


def observe(
    ctx: ReconcileContext, job: Job, memo: JobMemo, pods: PodWriter, gate: Gate
) -> Observation:
    present, departed = (list(map(Pod.from_trimmed, each)) for each in ctx.members(POD_WATCH))
    memo.forget_what_the_cache_shows(
        known={pod.uid for pod in (*present, *departed)},
        live={pod.uid for pod in present if not pod.deleting},
        now=ctx.now,
    )

    # A departed pod that was being deleted needs no further proof.
    unproven = {pod.name for pod in departed if not pod.deleting} | (
        _recorded_names(job) - {pod.name for pod in departed}
    )
    unproven -= {pod.name for pod in present}
    found = [Pod.from_trimmed(trim_pod(p)) for p in ctx.in_parallel(pods.find, unproven) if p]
    found_uids = {pod.uid for pod in found}

    arrival = {change.name.rpartition("/")[2]: change.sequence for change in ctx.mail}
    config = settings()
    timeout = GangTimeout(config.pods_ready_timeout_seconds, config.requeue_backoff_seconds)
    grant = _grant(ctx, job, gate, memo.quota_obstacle)
    uncharged = _is_uncharged(job, [*present, *found], gate, grant)
    return Observation(
        job,
        pods=sorted([*present, *found], key=lambda pod: (arrival.get(pod.name, 0), pod.name)),
        gone=[pod for pod in departed if pod.uid not in found_uids],
        commands=[Command.read(c) for c in sorted(ctx.members(COMMAND_WATCH).present, key=_age)],
        arrival=arrival,
        being_created=memo.created,
        being_deleted=memo.deleted,
        refusal=(memo.refusal_reason, memo.refusal.message) if memo.refusal else None,
        grant=None if uncharged else grant,
        uncharged=uncharged,
        gang_timeout=None if config.volcano_scheduler else timeout,
        volcano_scheduler=config.volcano_scheduler,
    )


def _grant(ctx: ReconcileContext, job: Job, gate: Gate, obstacle: str) -> Grant | None:
    if not quota_is_served():
        return None
    if QUEUE_LABEL not in job.metadata.labels:
        # A queue that is created later does not stop a job that has started without one.
        records = job.status.batchyard
        has_started = records.active_since or not _is_alive(job)
        if (records.without_quota and has_started) or not settings().scope.runs("volcano-queues"):
            return None
        may_start_freely = not any(ticket.reserved for ticket in gate.tickets) and _is_alive(job)
        if job.spec.queue == "default" and may_start_freely and not _default_queue_exists(ctx):
            return None
    grant = gate.grant(demand_of(job, job.status))
    return replace(grant, waiting=obstacle) if obstacle else grant


def _is_uncharged(job: Job, pods: Sequence[Pod], gate: Gate, grant: Grant | None) -> bool:
    if not quota_is_served():
        return _is_alive(job)
    records = job.status.batchyard
    is_volcanos = job.status.state.phase and not records.tasks
    return (
        grant is not None
        and bool(is_volcanos or records.uncharged)
        and any(pod.phase not in ENDED and not pod.deleting for pod in pods)
        and not is_settled(gate.tickets, demand_of(job, job.status))
    )


def _default_queue_exists(ctx: ReconcileContext) -> bool:
    """Read live, since a queue and its first job are often applied together."""
    read = partial(ctx.kube.get, namespace=ctx.key.namespace, name="default")
    return any(ctx.in_parallel(read, (LOCAL_QUEUE, QUEUE)))


def _is_alive(job: Job) -> bool:
    return (job.status.state.phase or Phase.PENDING) in UNDER_WAY | RESUMABLE


def _recorded_names(job: Job) -> set[str]:
    """The pods whose absence would be an eviction."""
    return {
        pod_name(job.metadata.name, task, index)
        for task, record in (job.status.batchyard.tasks.items() if _is_alive(job) else ())
        for index in parse_indexes(record.seen) - parse_indexes(record.succeeded)
    }


def _age(command: Json) -> tuple[str, int, str]:
    """Within a second, only their versions tell two Commands' order once the mail is lost."""
    metadata = command["metadata"]
    version = metadata["resourceVersion"]
    return metadata["creationTimestamp"], len(version), version
