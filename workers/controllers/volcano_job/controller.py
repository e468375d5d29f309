"""One turn of a job: observe, decide, record, act."""

import hashlib
from contextlib import suppress
from dataclasses import replace

import orjson

from shared.api.events import MESSAGE_LIMIT, Event
from shared.api.resources import POD, Json
from shared.api.volcano.command import COMMAND
from shared.api.volcano.job import JOB, Job
from shared.errors import Problem
from workers.controllers.volcano_job.decide import Observation, Plan, decide
from workers.controllers.volcano_job.observe import CachedPods, observe, read_pods
from workers.controllers.volcano_job.owned_resource_writes import (
    adopt_config_maps,
    delete_all,
    ensure_all,
)
from workers.controllers.volcano_job.pod_states import ContainerLog
from workers.controllers.volcano_job.pod_summary import PodSummary
from workers.controllers.volcano_job.quota import held_pods, quota_request
from workers.controllers.volcano_job.watches import NAME, PODS, WATCHES
from workers.jobframework.pods import PodExpectations
from workers.jobframework.reconciler import JobContext, JobKind
from workers.jobframework.request import MAX_PODS_PER_TURN, QuotaRequest
from workers.runtime.controller import ReconcileContext, Result
from workers.runtime.summary import State

_COUNTER_DELAY_SECONDS = 1
"""A status whose counters alone have changed waits this long for more changes."""


class _Saved(PodExpectations):
    status_due_at: float | None = None
    resources_digest: str = ""
    """The digest of the owned resources when they were last created or checked."""
    pods: PodSummary | None = None


def reconcile(job: JobContext) -> tuple[Result, QuotaRequest | None]:
    ctx, saved, request = job.ctx, _Saved.model_validate(job.ctx.memo), None
    cached, seen, plan = _decide(job, Job.read(job.obj), saved)
    if plan.expires_at is not None and plan.expires_at <= ctx.now:
        job.confirm()
        ctx.kube.delete(JOB, job.obj, propagation="Foreground")
        return Result("deleting it, as its time to live has passed"), None

    if not seen.job.status.state.phase:
        adopt_config_maps(job)
    is_batch_full, stored = False, seen.job
    if _record(job, seen, plan, saved):
        stored = stored.model_copy(update={"status": plan.status})
        _report(job, seen, plan)
        _delete(job, seen, plan, saved)
        is_batch_full = _create(job, seen, plan, saved) or len(plan.delete) == MAX_PODS_PER_TURN
        request = QuotaRequest()
        if seen.admitted or job.workloads.all or (seen.uncharged and job.is_managed):
            held = held_pods(seen.job, seen.pods, seen.unread, saved.created)
            request = quota_request(seen.job, plan.status, held)
    saved.pods = PodSummary.of(stored, cached.present, cached.unread)
    times = (saved.status_due_at, saved.expire_at, plan.wake_at, plan.expires_at)
    timer = min(filter(None, times), default=None)
    memo = saved.model_dump(mode="json", exclude_defaults=True)
    return Result(saved.summary(ctx.now), memo, timer, again=is_batch_full), request


def _decide(job: JobContext, model: Job, saved: _Saved) -> tuple[CachedPods, Observation, Plan]:
    cached = read_pods(job.ctx, model, saved.pods)
    seen = observe(job, model, cached, saved)
    plan = decide(seen, job.ctx.now)
    if cached.unread.are_kept_by(plan.status):
        return cached, seen, plan
    saved.pods = None
    return _decide(job, model, saved)


def _record(job: JobContext, seen: Observation, plan: Plan, saved: _Saved) -> bool:
    """Writes the status. Returns False if that can wait, and then nothing else may be done."""
    write_at, saved.status_due_at = saved.status_due_at, None
    if plan.status != seen.job.status:
        write_at = write_at or job.ctx.now + _COUNTER_DELAY_SECONDS
        if not (plan.urgent or plan.create or plan.delete) and job.ctx.now < write_at:
            saved.status_due_at = write_at
            return False
        job.write_status(plan.status.to_json())
    return True


def _report(job: JobContext, seen: Observation, plan: Plan) -> None:
    """These Events tell of what has just been recorded, and no later turn would repeat them."""
    occasion = job.obj["metadata"]["resourceVersion"]
    log = _log_event(job.ctx, plan.log_to_keep) if plan.log_to_keep else []
    job.send_events(*(replace(event, occasion=occasion) for event in (*plan.events, *log)))
    for command in seen.commands:
        job.ctx.kube.delete(COMMAND, {"metadata": command.metadata.to_json()})


def _log_event(ctx: ReconcileContext, source: ContainerLog) -> list[Event]:
    """A restart deletes the pod and its log, so the end of the log is kept in an Event."""
    path = POD.path(ctx.key.namespace, source.pod) + "/log"
    query: Json = {"container": source.container, "tailLines": 20, "limitBytes": 1 << 18}
    query["previous"] = str(source.previous).lower()
    with suppress(Problem):  # Its node may be gone, which must not hold up the restart.
        log = b"".join(ctx.kube.transport.stream(path, query, read_timeout=2))
        heading = f"the log of container {source.container} in pod {source.pod} ended:\n"
        if text := log.decode(errors="replace").strip():
            return [Event("FailedPodLog", heading + text[len(heading) - MESSAGE_LIMIT :], True)]
    return []


def _delete(job: JobContext, seen: Observation, plan: Plan, saved: _Saved) -> None:
    if plan.delete:
        job.confirm()
        PODS.delete(job, saved, plan.delete)
    was_active = seen.job.status.batchyard.active_since or saved.resources_digest
    if was_active and plan.owned_resources and not plan.status.batchyard.active_since:
        job.confirm()
        delete_all(job, plan.owned_resources)
        saved.resources_digest = ""


def _create(job: JobContext, seen: Observation, plan: Plan, saved: _Saved) -> bool:
    """Returns whether it created as many pods as one turn may."""
    digest = _resources_digest(plan)
    resources_changed = digest not in ("", saved.resources_digest)
    if not job.should_create(bool(plan.create) or resources_changed):
        return False
    job.confirm()
    with job.backing_off_on_error():
        if resources_changed:
            ensure_all(job, plan.owned_resources)
            saved.resources_digest = digest
        PODS.create(job, saved, plan.create, seen.admitted)
    return len(plan.create) == MAX_PODS_PER_TURN


def _resources_digest(plan: Plan) -> str:
    """Changes whenever they should be checked again: on a start, a restart or a scaling."""
    status = plan.status
    if not (plan.owned_resources and status.batchyard.active_since):
        return ""
    contents = [owned.updated for owned in plan.owned_resources]
    occasion = (status.batchyard.active_since, status.version, status.retry_count, contents)
    return hashlib.sha256(orjson.dumps(occasion)).hexdigest()[:16]


def _states(status: Json) -> list[State]:
    state = status.get("state", {})
    return [State(state.get("phase", ""), state.get("message", ""))]


JOBS = JobKind(NAME, WATCHES, reconcile, PODS.list_live, PODS.are_gone, states=_states).controller()
