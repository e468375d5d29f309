"""One turn of a RayJob: observe, decide, record, act. Ray itself is asked after the turn."""

from collections.abc import Set
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from shared.api.batch import BATCH_JOB
from shared.api.events import Event
from shared.api.objects import is_being_deleted
from shared.api.ray.cluster import MULTI_KUEUE, RAY_CLUSTER, RayCluster
from shared.api.ray.job import FINALIZER, RAY_JOB, RayJob
from shared.api.resources import SERVICE, Json
from shared.api.times import parse_time
from shared.schedules.overdue import overdue_at
from workers.controller import Controller, Outcome, Outdated, Turn
from workers.gate.demand import Slot
from workers.gate.gate import Gate
from workers.pods.memo import CACHE_LAG_SECONDS, Refusal
from workers.ray.jobs.admission import nothing_holds_quota, placer
from workers.ray.jobs.asking import ask, head_is_there
from workers.ray.jobs.children import Cluster
from workers.ray.jobs.decide import Plan, decide
from workers.ray.jobs.manifests import Placer
from workers.ray.jobs.observation import Question
from workers.ray.jobs.observe import JOB_WATCH, NAME, WATCHES, WORKLOAD_WATCH, observe
from workers.ray.jobs.states import UNDER_WAY
from workers.runs import count_runs
from workers.subjects import Refused, create_owned, delete_owned, patch_subject, whole_subject

_POLL_SECONDS = 2
_SLOWEST_POLL_SECONDS = 10


class _Memo(BaseModel):
    refusal: Refusal | None = None
    question: Question | None = None
    asked_at: float = 0
    obstacle: str = ""


def handle(turn: Turn) -> Outcome:
    subject = turn.subject(JOB_WATCH)
    gate = Gate(turn, WORKLOAD_WATCH, RAY_JOB, subject)
    finalizers = subject["metadata"].get("finalizers", []) if subject else []
    if subject is None or (is_being_deleted(subject) and FINALIZER not in finalizers):
        # The garbage collector removes what it owns.
        if gate.tickets:
            gate.release(set(), partial(nothing_holds_quota, turn))
        return Outcome("no job", timer=gate.recheck_at)
    subject = whole_subject(turn, RAY_JOB, subject)
    job, memo = RayJob.read(subject), _Memo.model_validate(turn.memo)
    if job.spec.managed_by == MULTI_KUEUE:
        return Outcome("managed by another controller")
    # Only a turn that begins in one of these states lets anything be submitted.
    if FINALIZER not in finalizers and job.status.job_deployment_status in UNDER_WAY:
        subject = _set_finalizers(turn, subject, [*finalizers, FINALIZER])

    seen = observe(turn, subject, job, memo.refusal.message if memo.refusal else "")
    plan = decide(replace(seen, tickets=gate.tickets, obstacle=memo.obstacle), turn.now)
    # A cluster's status may still name a head that is gone, and the attempt would fail unsubmitted.
    chooses_head = plan.status.batchyard.head != job.status.batchyard.head
    if chooses_head and plan.question and not head_is_there(turn.kube, turn.key, plan.question):
        raise Outdated
    memo.refusal = memo.refusal if plan.creates else None
    if memo.refusal and turn.now < memo.refusal.retry_at:
        plan = replace(plan, create_cluster=None, create_submitter=None)
    _apply(turn, subject, job, plan, gate, memo)
    if plan.release:
        _set_finalizers(turn, subject, [name for name in finalizers if name != FINALIZER])
        return Outcome("released")
    return _outcome(turn, job, plan, gate, memo)


def _apply(turn: Turn, subject: Json, job: RayJob, plan: Plan, gate: Gate, memo: _Memo) -> None:
    has_changed = plan.status != job.status

    def pods_are_gone(freed: Set[Slot]) -> bool:
        if not has_changed:
            turn.confirm(RAY_JOB, subject)
        return nothing_holds_quota(turn, freed)

    if has_changed:
        turn.write_status(RAY_JOB, subject, plan.status.to_json())
        count_runs(NAME, job.status, plan.status)
    elif plan.creates or plan.deletes:
        turn.confirm(RAY_JOB, subject)
    for event in plan.events:
        turn.send_event(RAY_JOB, subject, event)
    _delete(turn, subject, plan)
    if plan.creates:
        _create(turn, subject, plan, placer(turn, gate, plan.demand), memo)
    if plan.demand and not plan.delete_self:
        gate.sync(plan.demand, pods_are_gone)
    if plan.unsuspend and not has_changed:
        patch_subject(turn, RAY_JOB, subject, {"spec": {"suspend": False}})


def _set_finalizers(turn: Turn, subject: Json, finalizers: list[str]) -> Json:
    return patch_subject(turn, RAY_JOB, subject, {"metadata": {"finalizers": finalizers}})


def _delete(turn: Turn, subject: Json, plan: Plan) -> None:
    """In the foreground, so that when one is gone, its pods are too."""
    for cluster in plan.delete_clusters:
        delete_owned(turn, RAY_CLUSTER, cluster.name, cluster.uid, "Foreground")
    if plan.delete_submitter:
        delete_owned(turn, BATCH_JOB, turn.key.name, plan.delete_submitter.uid, "Foreground")
    if plan.suspend_workers:
        _suspend_workers(turn, plan.suspend_workers)
    if plan.delete_self:
        turn.kube.delete(RAY_JOB, subject, propagation="Background")


def _suspend_workers(turn: Turn, cluster: Cluster) -> None:
    changes: list[Json] = [{"op": "test", "path": "/metadata/uid", "value": cluster.uid}]
    changes += [
        {"op": "add", "path": f"/spec/workerGroupSpecs/{position}/suspend", "value": True}
        for position in cluster.active_groups
    ]
    path = RAY_CLUSTER.path(turn.key.namespace, cluster.name)
    turn.kube.transport.request("PATCH", path, changes, content_type="application/json-patch+json")


def _create(turn: Turn, subject: Json, plan: Plan, place: Placer, memo: _Memo) -> None:
    earlier, memo.refusal = memo.refusal, None
    try:
        if plan.create_cluster:
            if plan.service:
                _point_service(turn, subject, plan.service)
            create_owned(turn, RAY_CLUSTER, plan.create_cluster(place))
        elif plan.create_submitter and (
            cluster := turn.kube.get(RAY_CLUSTER, turn.key.namespace, plan.status.ray_cluster_name)
        ):
            create_owned(turn, BATCH_JOB, plan.create_submitter(place, RayCluster.read(cluster)))
    except Refused as refused:
        memo.refusal = Refusal.following(earlier, str(refused), turn.now)
        if not earlier or earlier.message != str(refused):
            turn.send_event(RAY_JOB, subject, Event("FailedCreate", str(refused), warning=True))


def _point_service(turn: Turn, subject: Json, manifest: Json) -> None:
    """The job does not need this Service itself, so it runs even if the name is taken."""
    try:
        service = create_owned(turn, SERVICE, manifest)
    except Refused as refused:
        turn.send_event(RAY_JOB, subject, Event("FailedCreate", str(refused), warning=True))
        return
    if service["spec"]["selector"] != manifest["spec"]["selector"]:
        labels = {"labels": manifest["metadata"]["labels"]}
        turn.kube.patch(SERVICE, service, {"metadata": labels, "spec": manifest["spec"]})


def _outcome(turn: Turn, job: RayJob, plan: Plan, gate: Gate, memo: _Memo) -> Outcome:
    times, errand = [plan.timer, gate.recheck_at], None
    has_news, memo.obstacle = memo.obstacle != gate.obstacle, gate.obstacle
    if memo.refusal or plan.creates:
        times.append(memo.refusal.retry_at if memo.refusal else turn.now + CACHE_LAG_SECONDS)
    if plan.question is None:
        memo.question, memo.asked_at = None, 0
    else:
        interval = _poll_interval(plan, turn.now)
        if plan.question != memo.question or turn.now >= memo.asked_at + interval:
            memo.question, memo.asked_at = plan.question, turn.now
            errand = partial(ask, turn.kube, turn.key, plan.question, plan.request, turn.now)
        times.append(memo.asked_at + interval)
    created = job.metadata.creation_timestamp
    return Outcome(
        str(plan.status.job_deployment_status) or "New",
        memo=memo.model_dump(mode="json", exclude_defaults=True),
        timer=min(filter(None, times), default=None),
        tick=plan.tick,
        overdue=overdue_at(created, job.spec, plan.status) if job.spec.schedule else None,
        again=has_news,
        errand=errand,
    )


def _poll_interval(plan: Plan, now: float) -> int:
    """A second longer for every ten that the dashboard has not answered."""
    since = plan.status.job_status_check_failure_start_time
    silence = max(now - parse_time(since), 0) if since else 0
    return min(_POLL_SECONDS + int(silence / 10), _SLOWEST_POLL_SECONDS)


RAY_JOBS = Controller(NAME, RAY_JOB, WATCHES, handle)
