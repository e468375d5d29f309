"""What a Volcano Job asks of quota. It is admitted whole, or not at all."""

from collections.abc import Iterable, Set

from shared.api.indexes import parse_indexes
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.volcano.job import Job
from shared.api.volcano.job_status import JobStatus, Phase
from shared.api.volcano.policy import Action
from workers.controllers.volcano_job.actions import UNDER_WAY
from workers.controllers.volcano_job.pod_states import ENDED, Pod
from workers.jobframework.demand import Demand, Ending, Slot, slots

_SUCCESS = {
    Phase.COMPLETING: True,
    Phase.COMPLETED: True,
    Phase.TERMINATING: False,
    Phase.TERMINATED: False,
    Phase.FAILED: False,
}
_RERUN_SUCCESSES = {Action.RESTART_JOB, Action.RESTART_TASK, Action.RESTART_PARTITION}


def demand_of(job: Job, status: JobStatus, held: Set[Slot] = frozenset()) -> Demand:
    phase, tasks = status.state.phase or Phase.PENDING, job.spec.tasks
    wanted: set[Slot] = set()
    if phase in UNDER_WAY and not (status.batchyard.without_quota or job.spec.suspend):
        wanted = wanted.union(*(slots(task.name, task.replicas) for task in tasks))
        # A restart needs the quota of the pods that have succeeded too, and must not wait for it.
        if not any(policy.action in _RERUN_SUCCESSES for policy in job.spec.all_policies):
            wanted -= recorded(status, "succeeded")
    of_templates = (task.template.spec.get("priorityClassName") for task in tasks)
    return Demand(
        queue=job.metadata.labels.get(QUEUE_LABEL) or job.spec.queue,
        templates={task.name: task.template.to_json() for task in tasks},
        priority_class=job.spec.priority_class_name or str(next(filter(None, of_templates), "")),
        volcano_queue=QUEUE_LABEL not in job.metadata.labels,
        wanted=wanted,
        held=held,
        uncharged=status.batchyard.uncharged,
        ready=phase is Phase.RUNNING,
        ending=Ending(_SUCCESS[phase], status.state.message) if phase in _SUCCESS else None,
    )


def recorded(status: JobStatus, *outcomes: str) -> set[Slot]:
    return {
        (task, index)
        for task, record in status.batchyard.tasks.items()
        for outcome in outcomes
        for index in parse_indexes(getattr(record, outcome))
    }


def held_by(pods: Iterable[Pod]) -> set[Slot]:
    return {(pod.task, pod.replica) for pod in pods if pod.phase not in ENDED}
