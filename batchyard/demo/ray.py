"""The scenario in which a RayJob runs twice on its schedule, on real Ray."""

from importlib.util import find_spec

from batchyard.cli.schedules import show_runs
from batchyard.cli.wait import show_summary, summaries
from batchyard.client.text import Styled, show, show_wrapped
from batchyard.demo.scenario import DemoContext, heading, load, verify
from shared.api.ray.job import RAY_JOB, RayJob
from shared.api.ray.job_status import FINAL_STATES
from shared.api.schedule import Outcome
from shared.dashboard import Dashboard

_RUNS = 2


def run(ctx: DemoContext) -> None:
    heading(
        "A Ray job on a schedule",
        "A RayJob with the schedule `@every 5s` starts a real Ray head and worker at its first"
        " tick, and keeps them for the next. Ticks that come during a run wait, and only the"
        " latest runs.",
    )
    if why_not := _reason_to_skip(ctx):
        show_wrapped(Styled("Skipped: ", "yellow"), text=why_not)
        return
    [job] = ctx.submit(load("ray.yaml"))
    ended: list[RayJob] = []
    outputs: list[str] = []
    for latest, summary in summaries(ctx.connection, [job]):
        show_summary(latest, summary)
        ray_job = RayJob.read(latest.obj)
        if summary.phase in FINAL_STATES:
            ended.append(ray_job)
            outputs.append(_show_output(ctx, ray_job))
        if len(ended) == _RUNS:
            break
    ctx.connection.kube.patch(RAY_JOB, job.obj, {"spec": {"suspend": True}})
    show()
    show_runs(ctx.connection, job.title)

    show()
    runs = ended[-1].status.batchyard.runs[:_RUNS] if ended else []
    verify(
        "Two runs succeeded, each for a tick of its own.",
        len({run.scheduled_time for run in runs if run.outcome == Outcome.SUCCEEDED}) == _RUNS,
    )
    total = sum(n * n for n in range(10))
    verify(
        "Each driver was told its scheduled time, and a worker pod worked out the right sum.",
        all(
            f"run of {run.scheduled_time}: {total} from" in output and "-worker-" in output
            for run, output in zip(runs, outputs, strict=True)
        ),
    )
    verify(
        "The second run reused the first one's cluster.",
        len({each.status.ray_cluster_name for each in ended}) == 1,
    )


def _reason_to_skip(ctx: DemoContext) -> str:
    if not find_spec("ray"):
        return "Ray is not installed. In batchyard's checkout, run `pip install '.[ray]'`."
    return "" if ctx.pods_are_isolated else "Ray needs a pod network, and so user namespaces."


def _show_output(ctx: DemoContext, job: RayJob) -> str:
    kube, status = ctx.connection.kube, job.status
    log = Dashboard.of(kube, job.metadata.namespace, status.ray_cluster_name).logs(status.job_id)
    lines = [line for line in (log or "").splitlines() if line.startswith("run of")]
    for line in lines:
        show(Styled(f"[{status.job_id}] ", "magenta"), line)
    return "\n".join(lines)
