"""The scene in which a RayJob runs twice on its schedule, on real Ray."""

from importlib.util import find_spec

from batchyard.cli.schedules import show_runs
from batchyard.cli.wait import show_standing, standings
from batchyard.client.kinds import Job
from batchyard.client.text import Styled, show, show_wrapped
from batchyard.demo.stage import Scene, Stage, claim, load
from shared.api.ray.job import RAY_JOB, RayJob
from shared.api.ray.job_status import FINAL_STATES
from shared.api.schedule import Outcome
from shared.dashboard import Dashboard

_RUNS = 2


def _play(stage: Stage) -> None:
    if why_not := _obstacle(stage):
        show_wrapped(Styled("Skipped: ", "yellow"), text=why_not)
        return
    [job] = stage.submit(load("ray.yaml"))
    ended: list[RayJob] = []
    outputs: list[str] = []
    for latest, standing in standings(stage.connection, [job]):
        show_standing(latest, standing)
        ray_job = RayJob.read(latest.obj)
        if standing.phase in FINAL_STATES:
            ended.append(ray_job)
            outputs.append(_show_output(stage, ray_job))
        if len(ended) == _RUNS:
            break
    _suspend(stage, job)
    show()
    show_runs(stage.connection, job.title)

    show()
    runs = ended[-1].status.batchyard.runs[:_RUNS] if ended else []
    claim(
        "Two runs succeeded, each for a tick of its own.",
        len({run.scheduled_time for run in runs if run.outcome == Outcome.SUCCEEDED}) == _RUNS,
    )
    total = sum(n * n for n in range(10))
    claim(
        "Each driver was told its scheduled time, and a worker pod worked out the right sum.",
        all(
            f"run of {run.scheduled_time}: {total} from" in output and "-worker-" in output
            for run, output in zip(runs, outputs, strict=True)
        ),
    )
    claim(
        "The second run reused the first one's cluster.",
        len({each.status.ray_cluster_name for each in ended}) == 1,
    )


def _obstacle(stage: Stage) -> str:
    if not find_spec("ray"):
        return "Ray is not installed. In batchyard's checkout, run `pip install '.[ray]'`."
    return "" if stage.pods_are_isolated else "Ray needs a pod network, and so user namespaces."


def _show_output(stage: Stage, job: RayJob) -> str:
    kube, status = stage.connection.kube, job.status
    log = Dashboard.of(kube, job.metadata.namespace, status.ray_cluster_name).logs(status.job_id)
    lines = [line for line in (log or "").splitlines() if line.startswith("run of")]
    for line in lines:
        show(Styled(f"[{status.job_id}] ", "magenta"), line)
    return "\n".join(lines)


def _suspend(stage: Stage, job: Job) -> None:
    stage.connection.kube.patch(RAY_JOB, job.obj, {"spec": {"suspend": True}})


RAY = Scene(
    "A Ray job on a schedule",
    "A RayJob with the schedule `@every 5s` starts a real Ray head and worker at its first tick,"
    " and keeps them for the next. Ticks that come during a run wait, and only the latest runs.",
    _play,
)
