"""Where a kind of job keeps what queueing needs. docs/job-kinds.md explains each field."""

import re
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from shared.api.kueue.workload_status import MAX_POD_SETS
from shared.api.model import Model
from shared.api.resources import Resource

_NAME = r"[A-Za-z_][-\w]{0,62}"
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_DOMAIN = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
_LONGEST_LABEL = 63


def _like(pattern: str, form: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"write {form}")
        return text

    return AfterValidator(check)


_Path = Annotated[str, _like(rf"{_NAME}(\.{_NAME}){{0,15}}", "field names with dots between")]
_SpecPath = Annotated[str, _like(rf"spec(\.{_NAME}){{1,15}}", "a path such as spec.suspend")]
_Pattern = Annotated[
    str, _like(rf"{_NAME}(\.({_NAME}|\*)){{0,15}}", "a path such as status.roles.*.active")
]
_SpecPattern = Annotated[
    str, _like(rf"spec(\.({_NAME}|\*)){{0,15}}", "a path such as spec.worker or spec.roles.*")
]
_Label = Annotated[
    str, _like(rf"({_DOMAIN}/)?[A-Za-z0-9]([-\w.]{{0,61}}[A-Za-z0-9])?", "the key of a label")
]
_DnsLabel = Annotated[str, _like(_DNS_LABEL, "it in lower-case letters, digits and hyphens")]


class _Part(Model):
    model_config = ConfigDict(extra="forbid", validate_by_name=False)

    def _require_one(self, first: str, second: str) -> None:
        if bool(getattr(self, first)) == bool(getattr(self, second)):
            one, other = (type(self).model_fields[name].alias for name in (first, second))
            raise ValueError(f"give either {one} or {other}")


class Check(_Part):
    """A question about a job, to which the answer is yes or no."""

    condition: str = ""
    """Yes if the condition of this type is True."""
    field: _Pattern = ""
    """Yes if any field at this path has one of the `values`. Without them, if it is not empty."""
    values: list[str] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._require_one("condition", "field")
        if self.values and not self.field:
            raise ValueError("values go with field, and not with condition")
        return self


class PodSetDescription(_Part):
    path: _SpecPattern = "spec"
    """Each object at this path is one pod set. The other paths start there."""
    name: _DnsLabel = ""
    """By default, the object's key in a map, or its `name` in a list."""
    pod_template: _Path = ""
    job_template: _Path = ""
    """For a kind whose replicas are batch/v1 Jobs."""
    replicas: _Path = ""
    """Where it is absent, there is one."""
    pod_index_label: _Label = ""
    pod_index_starts_at_one: Check | None = None
    """Its path starts at the job's root."""
    sub_group_index_label: _Label = ""
    sub_group_count: _Path = ""
    """By default, `replicas`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._require_one("pod_template", "job_template")
        if self.sub_group_index_label and not self.pod_index_label:
            raise ValueError("subGroupIndexLabel needs podIndexLabel")
        if self.sub_group_count and not self.sub_group_index_label:
            raise ValueError("subGroupCount needs subGroupIndexLabel")
        return self

    @property
    def template(self) -> str:
        """The path of the pod template."""
        return self.pod_template or f"{self.job_template}.spec.template"

    @property
    def charged_fields(self) -> list[str]:
        """The paths, from the job's root, of what decides how much it is charged."""
        if "*" in self.path:
            return [self.path.partition(".*")[0]]
        inner = (self.pod_template, self.job_template, self.replicas)
        return [f"{self.path}.{each}" for each in inner if each]


class Description(_Part):
    api_version: Annotated[str, _like(rf"{_DOMAIN}/{_DNS_LABEL}", "it as GROUP/VERSION")]
    kind: Annotated[str, _like("[A-Z][A-Za-z0-9]{0,62}", "the CRD's kind, such as TrainingRun")]
    plural: _DnsLabel
    suspend: _SpecPath
    pod_sets: Annotated[list[PodSetDescription], Field(min_length=1, max_length=MAX_POD_SETS)]
    job_name_label: _Label = ""
    """The label in which its pods have the job's name."""
    job_uid_label: _Label = ""
    succeeded: Check
    failed: Check
    active: Check | None = None
    ready: Check | None = None
    replica_statuses: _Path = ""
    """A list that counts the `ready` and `succeeded` replicas of each pod set, by `name`."""
    may_restart: Check | None = None
    """If so, replicas that have succeeded may run again, and keep their quota."""
    priority_class: _Path = ""
    active_deadline_seconds: _Path = ""
    frozen: Annotated[list[_SpecPath], Field(max_length=32)] = []
    """Further fields that change what it uses, and so cannot change while it runs."""
    creates: list[str] = []
    """The described kinds, as PLURAL.GROUP, of which its operator makes objects for it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._require_one("job_name_label", "job_uid_label")
        if len(self.resource.name) > _LONGEST_LABEL:
            raise ValueError(f"plural and group must fit a label, of {_LONGEST_LABEL} characters")
        for path in self.charged_fields:
            if f"{self.suspend}.".startswith(f"{path}."):
                raise ValueError(f"suspend cannot lie in {path}, which is frozen while a job runs")
        return self

    @cached_property
    def resource(self) -> Resource:
        return Resource(self.api_version, self.kind, self.plural)

    @property
    def charged_fields(self) -> list[str]:
        of_pod_sets = (path for each in self.pod_sets for path in each.charged_fields)
        return list(dict.fromkeys((*of_pod_sets, *self.frozen)))
