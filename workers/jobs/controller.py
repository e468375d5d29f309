"""One turn of a job: observe, decide, record, act."""

from dataclasses import replace

from shared.api.objects import is_being_deleted
from shared.api.resources import Json
from shared.api.volcano.job import JOB, Job
from workers.controller import Controller, Outcome, Turn
from workers.jobs.decide import BATCH, Plan, decide
from workers.jobs.memo import Memo
from workers.jobs.observe import observe
from workers.jobs.pod_writes import create_pods, delete_pods
from workers.jobs.watches import JOB_WATCH, NAME, POD_WATCH

_COUNTER_DELAY_SECONDS = 1
"""A status whose counters alone have changed is written at most this often."""


def handle(turn: Turn) -> Outcome:
    subject = turn.subject(JOB_WATCH)
    if subject is None or is_being_deleted(subject):
        return Outcome("no job")  # The garbage collector removes its pods.
    job, memo = Job.read(subject), Memo.model_validate(turn.memo)
    plan = decide(observe(turn, job, memo), turn.now)
    if plan.expires_at is not None and plan.expires_at <= turn.now:
        turn.confirm(JOB, subject)
        turn.kube.delete(JOB, subject, propagation="Foreground")
        return Outcome("deleted, as its time to live has passed")
    return _apply(turn, subject, job, plan, memo)


def _apply(turn: Turn, subject: Json, job: Job, plan: Plan, memo: Memo) -> Outcome:
    refusal = memo.refusal = memo.refusal if plan.create else None
    if refusal and turn.now < refusal.retry_at:
        plan = replace(plan, create=[])
    write_at = _record(turn, subject, job, plan, memo)

    # These Events report what has just been recorded, and no later turn would repeat them.
    for event in plan.events:
        occasion = subject["metadata"]["resourceVersion"]
        turn.send_event(JOB, subject, replace(event, occasion=occasion))
    delete_pods(turn, subject, plan.delete, memo)
    if plan.create:
        for event in create_pods(turn, job, plan.create, memo):
            turn.send_event(JOB, subject, event)

    unfinished = any(pod["metadata"]["name"] not in memo.created for pod in plan.create)
    retry_at = memo.refusal.retry_at if memo.refusal else None
    times = (write_at, retry_at, memo.oldest_wait_ends, plan.expires_at)
    return Outcome(
        _summary(plan),
        memo=memo.model_dump(exclude_defaults=True),
        timer=min(filter(None, times), default=None),
        again=unfinished or BATCH in (len(plan.create), len(plan.delete)),
    )


def _record(turn: Turn, subject: Json, job: Job, plan: Plan, memo: Memo) -> float | None:
    """Confirms the job before any action. If the write can wait, returns until when."""
    acts = plan.create or plan.delete
    if plan.status == job.status:
        if acts:
            turn.confirm(JOB, subject)
        return None
    write_at = memo.status_written_at + _COUNTER_DELAY_SECONDS
    if not acts and not plan.urgent and turn.now < write_at:
        return write_at
    turn.write_status(JOB, subject, plan.status.to_json())
    memo.status_written_at = turn.now
    return None


def _summary(plan: Plan) -> str:
    counts = {"to create": len(plan.create), "to delete": len(plan.delete)}
    work = (f"{count} {verb}" for verb, count in counts.items() if count)
    return ", ".join([str(plan.status.state.phase), *work])


JOBS = Controller(NAME, JOB, (JOB_WATCH, POD_WATCH), handle)
