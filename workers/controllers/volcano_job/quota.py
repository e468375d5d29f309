"""Keeps a job's Workloads in line with it, and proves that its pods are gone before quota is."""

from collections.abc import Callable, Collection, Sequence, Set

from shared.api.volcano.job import JOB, JOB_NAME_LABEL, Job
from shared.api.volcano.job_status import JobStatus
from workers.controllers.volcano_job.demand import demand_of, held_by, recorded
from workers.controllers.volcano_job.pod_states import Pod, trim_pod
from workers.controllers.volcano_job.watches import POD_WATCH
from workers.jobframework.demand import Slot
from workers.jobframework.gate import Gate
from workers.jobframework.pods.live import live_pods
from workers.runtime.controller import ReconcileContext


def sync_quota(
    ctx: ReconcileContext,
    gate: Gate,
    job: Job,
    status: JobStatus,
    pods: Sequence[Pod],
    being_created: Collection[str],
    confirm_job: Callable[[], None],
) -> None:
    names = (name.removeprefix(f"{job.metadata.name}-").rpartition("-") for name in being_created)
    held = held_by(pods) | {(task, int(index)) for task, _, index in names}

    def pods_are_gone(freed: Set[Slot]) -> bool:
        confirm_job()
        unproven = freed - recorded(status, "succeeded", "failed")
        return not unproven or _no_pod_holds(ctx, unproven)

    gate.sync(demand_of(job, status, held), pods_are_gone)


def release_quota(ctx: ReconcileContext, gate: Gate) -> None:
    """For a job that is gone or going."""
    if gate.tickets:
        held = held_by(map(Pod.from_trimmed, ctx.members(POD_WATCH).present))
        gate.release(held, lambda freed: _no_pod_holds(ctx, freed))


def _no_pod_holds(ctx: ReconcileContext, slots: Set[Slot]) -> bool:
    pods = map(trim_pod, live_pods(ctx, JOB, JOB_NAME_LABEL))
    return slots.isdisjoint(held_by(map(Pod.from_trimmed, pods)))
