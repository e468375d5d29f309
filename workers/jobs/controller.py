"""One turn of a job: observe, decide, record, act."""

from collections.abc import Set
from dataclasses import replace

from shared.api.objects import is_being_deleted
from shared.api.resources import POD, Json
from shared.api.volcano.job import INDEX_LABEL, JOB, JOB_NAME_LABEL, TASK_LABEL, Job
from workers.controller import Controller, Outcome, Turn
from workers.gate.demand import Grant, Slot
from workers.gate.gate import Gate
from workers.jobs.decide import Observation, Plan, decide
from workers.jobs.demand import demand_of, held_by, recorded
from workers.jobs.observe import observe
from workers.jobs.pod_states import Pod, trim_pod
from workers.jobs.watches import JOB_WATCH, NAME, POD_WATCH, WORKLOAD_WATCH
from workers.pods import BATCH
from workers.pods.memo import PodMemo
from workers.pods.writer import PodWriter

_COUNTER_DELAY_SECONDS = 1
"""A status whose counters alone have changed is written at most this often."""


class _Memo(PodMemo):
    status_written_at: float = 0
    obstacle: str = ""


def handle(turn: Turn) -> Outcome:
    subject = turn.subject(JOB_WATCH)
    gate = Gate(turn, WORKLOAD_WATCH, JOB, subject)
    if subject is None or is_being_deleted(subject):
        # The garbage collector removes its pods.
        if gate.tickets:
            held = held_by(map(Pod.from_trimmed, turn.members(POD_WATCH).present))
            gate.release(held, lambda freed: _no_pod_holds(turn, freed))
        return Outcome("no job", timer=gate.recheck_at)
    return _JobTurn(turn, subject, gate).run()


class _JobTurn:
    def __init__(self, turn: Turn, subject: Json, gate: Gate) -> None:
        self.turn, self.subject, self.gate = turn, subject, gate
        self.job = Job.read(subject)
        self.memo = _Memo.model_validate(turn.memo)
        self.pods = PodWriter(turn, JOB, subject, self.memo, JOB_NAME_LABEL, TASK_LABEL)
        self.confirmed = False

    def run(self) -> Outcome:
        turn, memo = self.turn, self.memo
        seen = observe(turn, self.job, self.pods, self.gate, memo.obstacle)
        plan = decide(seen, turn.now)
        if plan.expires_at is not None and plan.expires_at <= turn.now:
            self._confirm()
            turn.kube.delete(JOB, self.subject, propagation="Foreground")
            return Outcome("deleted, as its time to live has passed")

        memo.refusal = memo.refusal if plan.create else None
        if memo.refusal and turn.now < memo.refusal.retry_at:
            plan = replace(plan, create=[])
        if not (write_at := self._record(plan)):
            self._act(plan, seen.grant)
            self._sync_quota(plan, seen)

        unfinished = any(pod["metadata"]["name"] not in memo.created for pod in plan.create)
        news = not write_at and memo.obstacle != self.gate.obstacle
        memo.obstacle = self.gate.obstacle if news else memo.obstacle
        times = (write_at, memo.next_look, plan.expires_at, self.gate.recheck_at)
        return Outcome(
            _summary(plan),
            memo=memo.model_dump(exclude_defaults=True),
            timer=min(filter(None, times), default=None),
            again=unfinished or news or BATCH in (len(plan.create), len(plan.delete)),
        )

    def _record(self, plan: Plan) -> float | None:
        """Writes the status. If that can wait, and so nothing else is done, returns until when."""
        if plan.status == self.job.status:
            return None
        write_at = self.memo.status_written_at + _COUNTER_DELAY_SECONDS
        if not (plan.urgent or plan.create or plan.delete) and self.turn.now < write_at:
            return write_at
        self.turn.write_status(JOB, self.subject, plan.status.to_json())
        self.memo.status_written_at, self.confirmed = self.turn.now, True
        return None

    def _confirm(self) -> None:
        if not self.confirmed:
            self.turn.confirm(JOB, self.subject)
            self.confirmed = True

    def _act(self, plan: Plan, grant: Grant | None) -> None:
        # These Events report what has just been recorded, and no later turn would repeat them.
        for event in plan.events:
            occasion = self.subject["metadata"]["resourceVersion"]
            self.turn.send_event(JOB, self.subject, replace(event, occasion=occasion))
        if plan.delete:
            self._confirm()
            self.pods.delete({pod.name: pod.uid for pod in plan.delete})
        if plan.create:
            self._confirm()
            self.pods.create(
                [self.gate.place(pod, grant.seats[_slot(pod)]) for pod in plan.create]
                if grant
                else plan.create
            )

    def _sync_quota(self, plan: Plan, seen: Observation) -> None:
        if seen.grant is None and not self.gate.tickets:
            return
        job = self.job.metadata.name
        on_their_way = (name.removeprefix(f"{job}-").rpartition("-") for name in self.memo.created)
        held = held_by(seen.pods) | {(task, int(index)) for task, _, index in on_their_way}

        def pods_are_gone(freed: Set[Slot]) -> bool:
            self._confirm()
            unproven = freed - recorded(plan.status, "succeeded", "failed")
            return not unproven or _no_pod_holds(self.turn, unproven)

        self.gate.sync(demand_of(self.job, plan.status, held), pods_are_gone)


def _no_pod_holds(turn: Turn, slots: Set[Slot]) -> bool:
    """Asks the API server, since the cache may not show the latest pods yet."""
    key = turn.key
    pods = map(trim_pod, turn.kube.list(POD, key.namespace, labels=f"{JOB_NAME_LABEL}={key.name}"))
    # An orphaned pod has no job, and still runs.
    ours = (Pod.from_trimmed(pod) for pod in pods if pod["job"].get("uid", key.uid) == key.uid)
    return slots.isdisjoint(held_by(ours))


def _slot(pod: Json) -> Slot:
    labels = pod["metadata"]["labels"]
    return labels[TASK_LABEL], int(labels[INDEX_LABEL])


def _summary(plan: Plan) -> str:
    counts = {"to create": len(plan.create), "to delete": len(plan.delete)}
    work = (f"{count} {verb}" for verb, count in counts.items() if count)
    return ", ".join([str(plan.status.state.phase), *work])


JOBS = Controller(NAME, JOB, (JOB_WATCH, POD_WATCH, WORKLOAD_WATCH), handle)
