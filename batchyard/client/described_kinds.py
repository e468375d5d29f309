"""What the commands know about a described kind, all of which follows from its description."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from batchyard.client.job_kinds import BATCH_JOB_KIND, Kind, Outcome, Summary
from shared.api.batch import BATCH_JOB
from shared.api.described import children
from shared.api.described.description import Description
from shared.api.described.fields import PodGroup, UnreadableJob
from shared.api.described.kinds import TRAIN_JOB, described_kinds
from shared.api.kueue.common import GROUP, QUEUE_LABEL
from shared.api.resources import Json
from shared.api.scope import Scope
from shared.job_kinds_file import read_job_kinds
from workers.controllers.external.decide import DescribedJob
from workers.controllers.external.train_job import TrainJob

_TAKEN = ("job", "cronjob", "pod", "deployment", "statefulset")
"""A described kind of such a name is printed with its group."""


def descriptions() -> list[Description]:
    """Loading all the settings would slow down every command."""
    path = os.environ.get("BATCHYARD_JOB_KINDS")
    return described_kinds(Scope(job_kinds=read_job_kinds(Path(path)) if path else ()))


def _read(kind: Description, obj: Json) -> DescribedJob:
    return TrainJob(kind, obj) if kind.resource == TRAIN_JOB else DescribedJob(kind, obj)


def _groups(job: DescribedJob) -> list[PodGroup]:
    """A TrainJob has none until it has started."""
    try:
        return job.groups
    except UnreadableJob:
        return []


def _summary(kind: Description, obj: Json) -> Summary:
    job = _read(kind, obj)
    total, end = sum(group.count for group in _groups(job)), job.completion
    pods = f"{total if end and end.succeeded else job.pods_up}/{total}" if total else "-"
    if end and end.succeeded:
        return Summary("Complete", "", end.message, Outcome.SUCCEEDED, pods)
    if end:
        return Summary("Failed", "", end.message, Outcome.FAILED, pods)
    if job.is_suspended:
        message = f"it is not admitted to queue {job.bare_request().queue}"
        return Summary("Suspended", "NotAdmitted", message, pods=pods)
    return Summary("Running", pods=pods)


def _pod_selector(kind: Description, job: Json) -> str:
    metadata = job["metadata"]
    if kind.job_uid_label:
        return f"{kind.job_uid_label}={metadata['uid']}"
    return f"{kind.job_name_label}={metadata['name']}"


def _owns(job: Json, pod: Json) -> bool:
    return children.is_pod_of(pod, job["metadata"]["name"], job["metadata"]["uid"], job)


def _is_a_child(kinds: list[Description], kind: Description, obj: Json) -> bool:
    """A manifest has no uid yet, and may hold anything."""
    return (
        "uid" in obj["metadata"]
        and children.parent_of(kinds, kind, obj) is not None
        and not children.is_marked_alone(obj)
    )


def _kind(kinds: list[Description], kind: Description) -> Kind:
    is_a_child = partial(_is_a_child, kinds, kind)
    if kind.resource == BATCH_JOB:
        return replace(BATCH_JOB_KIND, is_a_child=is_a_child)
    singular = kind.kind.lower()
    qualified = f"{singular}.{kind.resource.group}"
    is_taken = singular in _TAKEN or sum(each.kind == kind.kind for each in kinds) > 1
    names = (singular, kind.plural, qualified, kind.resource.name)
    return Kind(
        kind.resource,
        (qualified, *names) if is_taken else names,
        partial(_summary, kind),
        pod_selector=partial(_pod_selector, kind),
        owns=_owns,
        tasks=lambda job: [group.name for group in _groups(_read(kind, job))],
        task_label=f"{GROUP}/podset",
        pod_sets=lambda job: [(g.template, g.count) for g in _groups(_read(kind, job))],
        required_label=QUEUE_LABEL,
        is_a_child=is_a_child,
        suspended_by_admission=True,
        optional=True,
    )


_DESCRIBED = descriptions()
DESCRIBED_KINDS = [_kind(_DESCRIBED, each) for each in _DESCRIBED]
