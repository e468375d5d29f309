"""One turn of a job: observe, decide, record, act."""

import hashlib
from contextlib import suppress
from dataclasses import replace

import orjson

from shared.api.events import MESSAGE_LIMIT, Event
from shared.api.objects import is_being_deleted
from shared.api.resources import POD, Json
from shared.api.volcano.command import COMMAND
from shared.api.volcano.job import INDEX_LABEL, JOB, JOB_NAME_LABEL, TASK_LABEL, Job
from shared.errors import Problem
from workers.controllers.volcano_job.companion_writes import set_up, tear_down
from workers.controllers.volcano_job.decide import Observation, Plan, decide
from workers.controllers.volcano_job.memo import JobMemo
from workers.controllers.volcano_job.observe import observe
from workers.controllers.volcano_job.quota import release_quota, sync_quota
from workers.controllers.volcano_job.watches import (
    COMMAND_WATCH,
    JOB_WATCH,
    NAME,
    POD_WATCH,
    WORKLOAD_WATCH,
)
from workers.jobframework.demand import Grant
from workers.jobframework.gate import Gate, quota_is_served
from workers.jobframework.pods import BATCH
from workers.jobframework.pods.memo import Refusal
from workers.jobframework.pods.writer import PodWriter
from workers.runtime.controller import Controller, ReconcileContext, Result
from workers.runtime.summary import State

_COUNTER_DELAY_SECONDS = 1
"""A status whose counters alone have changed waits this long for more changes."""


def reconcile(ctx: ReconcileContext) -> Result:
    subject = ctx.cached_object(JOB_WATCH)
    gate = Gate(ctx, WORKLOAD_WATCH, JOB, subject)
    if subject is None or is_being_deleted(subject):
        release_quota(ctx, gate)  # The garbage collector removes its pods.
        return Result(ctx.deletion_summary(JOB_WATCH), timer=gate.recheck_at)
    return _JobTurn(ctx, subject, gate).run()


class _JobTurn:
    def __init__(self, ctx: ReconcileContext, subject: Json, gate: Gate) -> None:
        self.ctx, self.subject, self.gate = ctx, subject, gate
        self.job = Job.read(subject)
        self.memo = JobMemo.model_validate(ctx.memo)
        self.pods = PodWriter(ctx, JOB, subject, self.memo, JOB_NAME_LABEL, TASK_LABEL)
        self.confirmed = False
        self.again = False

    def run(self) -> Result:
        ctx, memo = self.ctx, self.memo
        seen = observe(ctx, self.job, memo, self.pods, self.gate)
        plan = decide(seen, ctx.now)
        if plan.expires_at is not None and plan.expires_at <= ctx.now:
            self._confirm()
            ctx.kube.delete(JOB, self.subject, propagation="Foreground")
            return Result("deleting it, as its time to live has passed")

        if not (write_at := self._record(plan)):
            self._report(plan, seen)
            self._remove(plan)
            self._create(plan, seen.grant)
            self._sync_quota(plan, seen)
        times = (write_at, memo.next_look, plan.wake_at, plan.expires_at, self.gate.recheck_at)
        return Result(
            self.pods.summary,
            memo=memo.model_dump(exclude_defaults=True),
            timer=min(filter(None, times), default=None),
            again=self.again,
        )

    def _record(self, plan: Plan) -> float | None:
        """Writes the status. If that can wait, and so nothing else is done, returns until when."""
        write_at = self.memo.status_due_at or self.ctx.now + _COUNTER_DELAY_SECONDS
        self.memo.status_due_at = None
        if plan.status == self.job.status:
            return None
        if not (plan.urgent or plan.create or plan.delete) and self.ctx.now < write_at:
            self.memo.status_due_at = write_at
            return write_at
        self.ctx.write_status(JOB, self.subject, plan.status.to_json())
        self.confirmed = True
        return None

    def _confirm(self) -> None:
        if not self.confirmed:
            self.ctx.confirm(JOB, self.subject)
            self.confirmed = True

    def _report(self, plan: Plan, seen: Observation) -> None:
        """These Events tell of what has just been recorded, and no later turn would repeat them."""
        occasion = self.subject["metadata"]["resourceVersion"]
        last_words = self._last_words(*plan.log_to_keep) if plan.log_to_keep else []
        for event in (*plan.events, *last_words):
            self.ctx.send_event(JOB, self.subject, replace(event, occasion=occasion))
        for command in seen.commands:
            self.ctx.kube.delete(COMMAND, {"metadata": command.metadata.to_json()})

    def _last_words(self, pod: str, container: str, previous: bool) -> list[Event]:
        """A restart deletes the pod, and its log with it."""
        path = POD.path(self.ctx.key.namespace, pod) + "/log"
        query: Json = {"container": container, "tailLines": 20, "limitBytes": 1 << 18}
        query["previous"] = str(previous).lower()
        with suppress(Problem):  # Its node may be gone, which must not hold up the restart.
            log = b"".join(self.ctx.kube.transport.stream(path, query, read_timeout=2))
            heading = f"the log of container {container} in pod {pod} ended:\n"
            if text := log.decode(errors="replace").strip():
                return [Event("FailedPodLog", heading + text[len(heading) - MESSAGE_LIMIT :], True)]
        return []

    def _remove(self, plan: Plan) -> None:
        if plan.delete:
            self._confirm()
            self.pods.delete({pod.name: pod.uid for pod in plan.delete})
            self.again |= len(plan.delete) == BATCH
        was_active = self.job.status.batchyard.active_since or self.memo.companions_set_up
        if was_active and plan.companions and not plan.status.batchyard.active_since:
            self._confirm()
            tear_down(self.ctx, plan.companions)
            self.memo.companions_set_up = ""

    def _create(self, plan: Plan, grant: Grant | None) -> None:
        memo, digest = self.memo, _companions_digest(plan)
        if not plan.create and digest in ("", memo.companions_set_up):
            memo.refusal = None
            return
        if memo.refusal and self.ctx.now < memo.refusal.retry_at:
            return
        self._confirm()
        if digest not in ("", memo.companions_set_up) and not self._set_up(plan, digest):
            return
        memo.refusal_reason = "FailedCreate"
        self.pods.create([self._placed(pod, grant) for pod in plan.create])
        unfinished = any(pod["metadata"]["name"] not in memo.created for pod in plan.create)
        self.again |= unfinished or len(plan.create) == BATCH

    def _set_up(self, plan: Plan, digest: str) -> bool:
        memo = self.memo
        if (failure := set_up(self.ctx, plan.companions)) is None:
            memo.companions_set_up = digest
            return True
        memo.refusal_reason, message = failure
        memo.refusal = Refusal.following(memo.refusal, message, self.ctx.now)
        self.ctx.send_event(JOB, self.subject, Event(*failure, warning=True))
        self.again = True  # To say so in the status.
        return False

    def _placed(self, pod: Json, grant: Grant | None) -> Json:
        labels = pod["metadata"]["labels"]
        slot = labels[TASK_LABEL], int(labels[INDEX_LABEL])
        return self.gate.place(pod, grant.seats[slot]) if grant else pod

    def _sync_quota(self, plan: Plan, seen: Observation) -> None:
        memo, gate = self.memo, self.gate
        if seen.grant or gate.tickets or (seen.uncharged and quota_is_served()):
            sync_quota(
                self.ctx, gate, self.job, plan.status, seen.pods, memo.created, self._confirm
            )
        self.again |= memo.quota_obstacle != gate.obstacle
        memo.quota_obstacle = gate.obstacle


def _companions_digest(plan: Plan) -> str:
    """Changes whenever they should be checked again: on a start, a restart or a scaling."""
    status = plan.status
    if not (plan.companions and status.batchyard.active_since):
        return ""
    contents = [companion.kept_current for companion in plan.companions]
    occasion = (status.batchyard.active_since, status.version, status.retry_count, contents)
    return hashlib.sha256(orjson.dumps(occasion)).hexdigest()[:16]


def _states(status: Json) -> list[State]:
    state = status.get("state", {})
    return [State(state.get("phase", ""), state.get("message", ""))]


_WATCHES = (JOB_WATCH, POD_WATCH, COMMAND_WATCH, WORKLOAD_WATCH)
JOBS = Controller(NAME, JOB, _WATCHES, reconcile, states=_states)
