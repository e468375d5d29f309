"""The scene in which a job waits for quota, and a deleted ClusterQueue waits for its work."""

import time
from collections.abc import Callable
from copy import deepcopy

from batchyard.cli.queues.explain import explain
from batchyard.cli.queues.overview import show_queues
from batchyard.cli.queues.survey import require_survey
from batchyard.cli.wait import show_standing, standings
from batchyard.client.kinds import Job, Outcome, Standing
from batchyard.client.text import Styled, show, show_wrapped
from batchyard.demo.stage import Scene, Stage, claim, load
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.resources import POD, Json
from shared.api.volcano.job import JOB_NAME_LABEL


def _play(stage: Stage) -> None:
    connection, kube = stage.connection, stage.connection.kube
    *setup, manifest = load("quota.yaml")
    stage.share_folder(manifest.obj["spec"]["tasks"][0]["template"]["spec"])
    twin = deepcopy(manifest)
    twin.obj["metadata"]["name"] = "second"
    [first] = stage.submit([*setup, manifest])
    _follow(stage, first, lambda standing: standing.phase == "Running")
    [second] = stage.submit([twin])
    _follow(stage, second, lambda standing: "ClusterQueue research" in standing.message)

    _command("batchyard queues")
    show_queues(require_survey(kube), as_json=False)
    _command("batchyard explain second")
    facts = dict(explain(connection, second.title))
    show()
    claim(
        "The second job waits with no pod, and is told that the first holds what it lacks.",
        not kube.list(POD, second.namespace, labels=f"{JOB_NAME_LABEL}=second")
        and "/first:" in facts.get("Held by", ""),
    )

    show()
    ended = _finish(stage, first)
    running = _follow(stage, second, lambda standing: standing.phase == "Running")
    claim(
        "Once the first job had completed, the second got its quota.",
        ended.outcome is Outcome.SUCCEEDED and running.phase == "Running",
    )

    _command("kubectl delete clusterqueue research --wait=false")
    kube.delete(CLUSTER_QUEUE, _await_queue(stage, lambda queue: True) or {})
    held = _await_queue(stage, lambda queue: "waits for" in _message(queue))
    show_wrapped("clusterqueue/research: ", text=_message(held or {}))
    claim(
        "The deleted queue stayed while its job ran, and named it.",
        "second" in _message(held or {}),
    )
    show()
    ended = _finish(stage, second)
    _await_queue(stage, lambda queue: False)
    claim(
        "The job completed undisturbed, and then the queue went.",
        ended.outcome is Outcome.SUCCEEDED,
    )


def _command(line: str) -> None:
    show()
    show(Styled(f"$ {line}", "bold"))


def _follow(stage: Stage, job: Job, until: Callable[[Standing], bool]) -> Standing:
    """From the job's present state, until `until` holds or the job ends."""
    latest = stage.connection.kube.get(job.kind.resource, job.namespace, job.name)
    standing = job.standing()
    for _, standing in standings(stage.connection, [Job(job.kind, latest or job.obj)]):
        show_standing(job, standing)
        if until(standing):
            break
    return standing


def _finish(stage: Stage, job: Job) -> Standing:
    (stage.folder / f"finish-{job.name}").touch()
    *_, (_, standing) = standings(stage.connection, [job])
    show_standing(job, standing)
    return standing


def _await_queue(stage: Stage, until: Callable[[Json], bool]) -> Json | None:
    """None once the queue is gone."""
    while (queue := stage.connection.kube.get(CLUSTER_QUEUE, None, "research")) and not until(
        queue
    ):
        time.sleep(0.1)
    return queue


def _message(queue: Json) -> str:
    return " ".join(each["message"] for each in queue.get("status", {}).get("conditions", ()))


QUOTA = Scene(
    "A job that waits for quota, and a queue that waits for its job",
    "A ClusterQueue has 300m of cpu, and two jobs need 200m each, so they take turns. The queue is"
    " deleted while the second one runs.",
    _play,
)
