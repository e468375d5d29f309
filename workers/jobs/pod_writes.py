"""Creates and deletes a job's pods. The caller has confirmed the job first."""

from collections.abc import Sequence

from shared.api.events import Event, shorten
from shared.api.objects import controller_of
from shared.api.resources import POD, Json
from shared.api.volcano.job import JOB, TASK_LABEL, Job
from shared.backoff import backoff_seconds
from shared.kube.errors import AlreadyExists, ApiError
from workers.controller import Turn
from workers.jobs.memo import Created, Memo, Refusal
from workers.jobs.observe import keep_watching
from workers.jobs.pod_states import Pod


def create_pods(turn: Turn, job: Job, manifests: Sequence[Json], memo: Memo) -> list[Event]:
    """Notes in `memo` what was created and what was refused."""
    refused_tasks: set[str] = set()
    warnings: set[str] = set()

    def create(manifest: Json) -> str | None:
        name, task = manifest["metadata"]["name"], manifest["metadata"]["labels"][TASK_LABEL]
        if task in refused_tasks:  # The rest of the task would be refused alike.
            return None
        try:
            pod = turn.kube.create(POD, manifest, on_warning=warnings.add)
        except AlreadyExists:
            occupant = turn.kube.get(POD, job.metadata.namespace, name)
            if occupant is None:
                return None
            if (controller_of(occupant, JOB) or {}).get("uid") != job.metadata.uid:
                return f"cannot create pod {name}: a pod that is not this job's has that name"
            keep_watching(turn, job, occupant)
            pod = occupant
        except ApiError as error:
            refused_tasks.add(task)
            return shorten(f"cannot create pod {name}: {error}")
        memo.created[name] = Created(uid=pod["metadata"]["uid"], at=turn.now)
        return None

    message = next(filter(None, turn.in_parallel(create, manifests)), None)
    events = [Event("PodTemplateWarning", text, warning=True) for text in sorted(warnings)]
    earlier, memo.refusal = memo.refusal, None
    if message:
        times = earlier.times + 1 if earlier else 1
        memo.refusal = Refusal(
            message=message, times=times, retry_at=turn.now + backoff_seconds(times)
        )
        if not earlier or earlier.message != message:
            events.append(Event("FailedCreate", message, warning=True))
    return events


def delete_pods(turn: Turn, subject: Json, pods: Sequence[Pod], memo: Memo) -> None:
    def delete(pod: Pod) -> None:
        metadata = {"namespace": turn.key.namespace, "name": pod.name, "uid": pod.uid}
        turn.kube.delete(POD, {"metadata": metadata})
        memo.deleted[pod.uid] = turn.now

    try:
        turn.in_parallel(delete, pods)
    except ApiError as error:
        turn.send_event(JOB, subject, Event("FailedDelete", str(error), warning=True))
        raise
