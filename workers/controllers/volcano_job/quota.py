"""What a Volcano Job asks of quota: all its pods, or at least minAvailable of them."""

from collections.abc import Iterable, Set

from shared.api.indexes import parse_indexes
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.volcano.job import Job
from shared.api.volcano.job_status import JobStatus, Phase
from shared.api.volcano.policy import Action
from workers.controllers.volcano_job.actions import UNDER_WAY
from workers.controllers.volcano_job.delays import read_delays
from workers.controllers.volcano_job.dependencies import stages_of
from workers.controllers.volcano_job.max_running import beyond_cap
from workers.controllers.volcano_job.network_topology import template_of, workload_annotations
from workers.controllers.volcano_job.pod_states import Pod, ids_in_names
from workers.controllers.volcano_job.progress import task_minimum
from workers.controllers.volcano_job.unread_pods import UnreadPods
from workers.jobframework.pod_ids import PodId, PodIds, pod_ids
from workers.jobframework.pod_status import unfinished_ids
from workers.jobframework.request import Completion, Gang, GangGroup, QuotaRequest

_SUCCESS = {
    Phase.COMPLETING: True,
    Phase.COMPLETED: True,
    Phase.TERMINATING: False,
    Phase.TERMINATED: False,
    Phase.FAILED: False,
}
_RERUN_SUCCESSES = {Action.RESTART_JOB, Action.RESTART_TASK, Action.RESTART_PARTITION}


def quota_request(job: Job, status: JobStatus, held: Set[PodId] = frozenset()) -> QuotaRequest:
    phase, tasks = status.state.phase or Phase.PENDING, job.spec.tasks
    gang, ended = _gang(job, status), _recorded(status, "succeeded", "failed")
    wanted = PodIds()
    if phase in UNDER_WAY and not (status.batchyard.without_quota or job.spec.suspend):
        wanted = pod_ids({task.name: task.replicas for task in tasks})
        if gang:  # Its other pods may be waiting for the quota of those that have ended.
            wanted -= ended - read_delays(status.batchyard.delayed_actions).keys()
        # A restart needs the quota of the pods that have succeeded too, and must not wait for it.
        elif not any(policy.action in _RERUN_SUCCESSES for policy in job.spec.all_policies):
            wanted -= _recorded(status, "succeeded")
        wanted -= beyond_cap(job, status.batchyard.tasks)
    return QuotaRequest(
        queue=job.metadata.labels.get(QUEUE_LABEL) or job.spec.queue,
        templates={task.name: template_of(task) for task in tasks},
        sizes={task.name: task.replicas for task in tasks},
        topology=workload_annotations(job),
        active_deadline_seconds=_deadline(job),
        priority_class=job.spec.priority_class_name,
        volcano_queue=QUEUE_LABEL not in job.metadata.labels,
        wanted=wanted,
        held=held,
        ended=ended,
        gang=gang,
        uncharged=status.batchyard.uncharged,
        ready=phase is Phase.RUNNING,
        completion=Completion(_SUCCESS[phase], status.state.message) if phase in _SUCCESS else None,
    )


def _deadline(job: Job) -> int | None:
    """Its pods' own deadlines count too, if no pod is run again or waits for another."""
    tasks, own = job.spec.tasks, job.spec.active_deadline_seconds
    of_pods = [task.template.spec.get("activeDeadlineSeconds") for task in tasks]
    seconds = [each for each in of_pods if type(each) is int and each > 0]
    if len(seconds) < len(tasks) or job.spec.all_policies or any(t.depends_on for t in tasks):
        return own
    return min(filter(None, (own, max(seconds, default=0))), default=None)


def _gang(job: Job, status: JobStatus) -> Gang | None:
    """None unless the job is elastic, which is when it can start with fewer than all its pods."""
    tasks = job.spec.tasks
    minimums = {t.name: task_minimum(t, status.batchyard.tasks.get(t.name)) for t in tasks}
    size = job.spec.min_available or sum(minimums.values())
    if size >= sum(task.replicas for task in tasks):
        return None
    # As in Volcano, a minAvailable below the sum of the tasks' overrides them.
    counts_tasks, stages = size >= sum(minimums.values()), stages_of(job)
    groups = {
        task.name: GangGroup(
            minimum=minimums[task.name] if counts_tasks else 0,
            partition_size=task.partition_policy.partition_size if task.partition_policy else 1,
            stage=stages[task.name],
        )
        for task in sorted(tasks, key=lambda task: (stages[task.name], task.replicas))
    }
    return Gang(size, groups)


def _recorded(status: JobStatus, *outcomes: str) -> PodIds:
    records = status.batchyard.tasks.items()
    return PodIds.union_of(
        PodIds.of({task: parse_indexes(getattr(record, outcome)) for task, record in records})
        for outcome in outcomes
    )


def held_pods(
    job: Job, pods: Iterable[Pod], unread: UnreadPods, being_created: Iterable[str]
) -> PodIds:
    held = PodIds.union_of(PodIds.of({state.task: indexes}) for state, indexes in unread.live())
    return held | unfinished_ids(pods) | ids_in_names(job, being_created)
