"""What tells the cron kinds apart: how a job is made from the template, and how it ended."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

from shared.api.events import Event, shorten
from shared.api.ray import cron_job as ray_cron
from shared.api.ray import job as ray_job
from shared.api.ray.checks import job_problem
from shared.api.ray.ignored import ignored_events, ignored_fields
from shared.api.ray.job_status import FINAL_STATES, RayStatus
from shared.api.resources import Json, Resource
from shared.api.schedule import SCHEDULED_TIME_VARIABLE, Outcome, Run
from shared.api.volcano import cron_job as volcano_cron
from shared.api.volcano.job import JOB
from shared.api.volcano.job_status import FINAL_PHASES, Phase

Cron = ray_cron.RayCronJob | volcano_cron.CronJob


class Ending(NamedTuple):
    outcome: Outcome
    time: str | None
    message: str = ""


class TemplateCheck(NamedTuple):
    """What is wrong with a job template. A problem stops every run, and a warning none."""

    problem: str = ""
    warnings: tuple[Event, ...] = ()


@dataclass(frozen=True)
class CronKind:
    name: str
    resource: Resource
    model: type[Cron]
    job_resource: Resource
    job_label: str
    """Its value is the cron object's name."""
    time_annotation: str
    job_template: Callable[[Json, Run], Json]
    """From the cron object's spec as it was written, a job's metadata and spec."""
    ending: Callable[[Json], Ending | None]
    """From a job's status."""
    check_template: Callable[[Cron], TemplateCheck] = lambda _: TemplateCheck()


def _ray_template(spec: Json, run: Run) -> Json:
    template = dict(spec["jobTemplate"])
    if template.get("jobId"):  # Runs may share a cluster, where an id can be used only once.
        template["jobId"] += run.name[run.name.rindex("-") :]
    return {"metadata": spec.get("jobMetadata", {}), "spec": template}


def _ray_ending(status: Json) -> Ending | None:
    if status.get("jobDeploymentStatus") not in FINAL_STATES:
        return None
    if status.get("jobStatus") == RayStatus.SUCCEEDED:
        return Ending(Outcome.SUCCEEDED, status.get("endTime"))
    return Ending(Outcome.FAILED, status.get("endTime"), shorten(status.get("message", "")))


def _check_ray_template(cron: Cron) -> TemplateCheck:
    assert isinstance(cron, ray_cron.RayCronJob)
    template = cron.spec.job_template
    problem = job_problem(template)
    ignored = ignored_fields(cron.metadata, template.ray_cluster_spec, in_volcano_queue=False)
    # Volcano's keys are inherited or named by `decide`, for both kinds of schedule.
    warnings = tuple(ignored_events([], [each for each in ignored if "volcano.sh/" not in each]))
    return TemplateCheck(problem and f"jobTemplate: {problem}", warnings)


def _volcano_template(spec: Json, run: Run) -> Json:
    template: Json = deepcopy(spec["jobTemplate"])
    variable = {"name": SCHEDULED_TIME_VARIABLE, "value": run.scheduled_time}
    for task in template["spec"]["tasks"]:
        pod = task["template"]["spec"]
        for container in [*(pod.get("initContainers") or []), *(pod.get("containers") or [])]:
            # First, so that the container's own variables can refer to it.
            container["env"] = [variable, *(container.get("env") or [])]
    return template


def _volcano_ending(status: Json) -> Ending | None:
    state = status.get("state", {})
    if state.get("phase") not in FINAL_PHASES:
        return None
    if state["phase"] == Phase.COMPLETED:
        return Ending(Outcome.SUCCEEDED, state.get("lastTransitionTime"))
    return Ending(Outcome.FAILED, state.get("lastTransitionTime"), state.get("message", ""))


RAY = CronKind(
    "raycronjobs",
    ray_cron.RAY_CRON_JOB,
    ray_cron.RayCronJob,
    ray_job.RAY_JOB,
    ray_cron.CRON_JOB_LABEL,
    ray_job.SCHEDULED_ANNOTATION,
    _ray_template,
    _ray_ending,
    _check_ray_template,
)
VOLCANO = CronKind(
    "cronjobs",
    volcano_cron.CRON_JOB,
    volcano_cron.CronJob,
    JOB,
    volcano_cron.CRON_JOB_LABEL,
    volcano_cron.SCHEDULED_ANNOTATION,
    _volcano_template,
    _volcano_ending,
)
