"""One turn of a job: observe, decide, record, act."""

from dataclasses import replace

from shared.api.objects import is_being_deleted
from shared.api.resources import Json
from shared.api.volcano.job import JOB, JOB_NAME_LABEL, TASK_LABEL, Job
from workers.controller import Controller, Outcome, Turn
from workers.jobs.decide import Plan, decide
from workers.jobs.observe import observe
from workers.jobs.watches import JOB_WATCH, NAME, POD_WATCH
from workers.pods import BATCH
from workers.pods.memo import PodMemo
from workers.pods.writer import PodWriter

_COUNTER_DELAY_SECONDS = 1
"""A status whose counters alone have changed is written at most this often."""


class _Memo(PodMemo):
    status_written_at: float = 0


def handle(turn: Turn) -> Outcome:
    subject = turn.subject(JOB_WATCH)
    if subject is None or is_being_deleted(subject):
        return Outcome("no job")  # The garbage collector removes its pods.
    job, memo = Job.read(subject), _Memo.model_validate(turn.memo)
    pods = PodWriter(turn, JOB, subject, memo, JOB_NAME_LABEL, TASK_LABEL)
    plan = decide(observe(turn, job, pods), turn.now)
    if plan.expires_at is not None and plan.expires_at <= turn.now:
        turn.confirm(JOB, subject)
        turn.kube.delete(JOB, subject, propagation="Foreground")
        return Outcome("deleted, as its time to live has passed")
    return _apply(turn, job, plan, pods, memo)


def _apply(turn: Turn, job: Job, plan: Plan, pods: PodWriter, memo: _Memo) -> Outcome:
    subject = pods.owner
    refusal = memo.refusal = memo.refusal if plan.create else None
    if refusal and turn.now < refusal.retry_at:
        plan = replace(plan, create=[])
    write_at = _record(turn, subject, job, plan, memo)

    # These Events report what has just been recorded, and no later turn would repeat them.
    for event in plan.events:
        occasion = subject["metadata"]["resourceVersion"]
        turn.send_event(JOB, subject, replace(event, occasion=occasion))
    pods.delete({pod.name: pod.uid for pod in plan.delete})
    if plan.create:
        pods.create(plan.create)

    unfinished = any(pod["metadata"]["name"] not in memo.created for pod in plan.create)
    times = (write_at, memo.next_look, plan.expires_at)
    return Outcome(
        _summary(plan),
        memo=memo.model_dump(exclude_defaults=True),
        timer=min(filter(None, times), default=None),
        again=unfinished or BATCH in (len(plan.create), len(plan.delete)),
    )


def _record(turn: Turn, subject: Json, job: Job, plan: Plan, memo: _Memo) -> float | None:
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
