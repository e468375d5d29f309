"""Kueue's Configuration file, in v1beta2's form. It has only the fields that batchyard serves."""

import math
from collections import Counter
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from shared.api.kueue.cluster_queue import LabelSelector
from shared.api.model import INT32_MAX, Model
from shared.api.quantities import parse_quantity
from shared.api.times import parse_duration
from shared.errors import Problem

CONFIG_GROUP = "config.kueue.x-k8s.io"
SYSTEM_NAMESPACES = ("batchyard-system", "kube-system")

PreemptionStrategy = Literal["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
BOTH_STRATEGIES: tuple[PreemptionStrategy, ...] = (
    "LessThanOrEqualToFinalShare",
    "LessThanInitialShare",
)


def whole_seconds(duration: str) -> int:
    """Rounds up, so that a short timeout does not become 0, which is for ever."""
    return math.ceil(parse_duration(duration))


def _duration(value: object) -> str:
    try:
        if whole_seconds(str(value)) > INT32_MAX:
            raise ValueError("it is longer than 68 years")
    except Problem as problem:
        raise ValueError(str(problem)) from None
    return str(value)


def _quantity(value: object) -> str:
    try:
        parse_quantity(value)
    except Problem as problem:
        raise ValueError(str(problem)) from None
    return str(value)


def _check_selector(selector: LabelSelector) -> LabelSelector:
    for each in selector.match_expressions:
        if (each.operator in ("In", "NotIn")) != bool(each.values):
            raise ValueError("In and NotIn need values, and the other operators take none")
    return selector


_Duration = Annotated[str, BeforeValidator(_duration)]
_Count = Annotated[int, Field(ge=0, le=INT32_MAX, strict=True)]
_Name = Annotated[str, Field(min_length=1, max_length=317)]


class Integrations(Model):
    frameworks: list[_Name] | None = None
    """The kinds that are queued, such as `batch/job` or `pod`. None means all."""
    label_keys_to_copy: list[_Name] = []


class RequeuingStrategy(Model):
    timestamp: Literal["Eviction", "Creation"] = "Eviction"
    backoff_base_seconds: _Count = 60
    backoff_max_seconds: _Count = 3600
    backoff_limit_count: _Count | None = None


class WaitForPodsReady(Model):
    timeout: _Duration = "30m"
    recovery_timeout: _Duration | None = None
    """None means the same as `timeout`. For both, 0 is for ever."""
    block_admission: bool = False
    requeuing_strategy: RequeuingStrategy = RequeuingStrategy()


class FairSharing(Model):
    preemption_strategies: tuple[PreemptionStrategy, ...] = BOTH_STRATEGIES

    @field_validator("preemption_strategies")
    @classmethod
    def _check_order(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(names) != 1 and names != BOTH_STRATEGIES:
            raise ValueError(f"name {' or '.join(BOTH_STRATEGIES)}, or both in that order")
        return names


class AdmissionFairSharing(Model):
    usage_half_life_time: _Duration = "0"
    """0 keeps no history."""
    usage_sampling_interval: _Duration = "5m"
    resource_weights: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = {}
    """A resource that is not named weighs 1."""

    @field_validator("usage_sampling_interval")
    @classmethod
    def _check_interval(cls, interval: str) -> str:
        if not whole_seconds(interval):
            raise ValueError("it must be longer than 0")
        return interval


class Transformation(Model):
    input: _Name
    strategy: Literal["Retain", "Replace"] = "Retain"
    multiply_by: str = ""
    """Another request, which scales the outputs."""
    outputs: dict[_Name, Annotated[str, BeforeValidator(_quantity)]] = {}
    """For each unit of the input. A negative one cancels another transformation's."""


class Resources(Model):
    exclude_resource_prefixes: list[_Name] = []
    transformations: list[Transformation] = []
    quota_check_strategy: Literal["BlockUndeclared", "IgnoreUndeclared"] = "BlockUndeclared"

    @field_validator("transformations")
    @classmethod
    def _check_resources(cls, transformations: list[Transformation]) -> list[Transformation]:
        for name, times in Counter(each.input for each in transformations).items():
            if times > 1:
                raise ValueError(f"{name!r} is the input of more than one: join them")
        if any("pods" in (each.input, *each.outputs) for each in transformations):
            raise ValueError("`pods` cannot be an input or an output, as pods are counted")
        return transformations


class WorkloadRetention(Model):
    after_finished: _Duration | None = None
    after_deactivated_by_kueue: _Duration | None = None


class ObjectRetentionPolicies(Model):
    workloads: WorkloadRetention = WorkloadRetention()


class Configuration(Model):
    manage_jobs_without_queue_name: bool = False
    managed_jobs_namespace_selector: Annotated[LabelSelector, AfterValidator(_check_selector)] = (
        LabelSelector()
    )
    integrations: Integrations = Integrations()
    wait_for_pods_ready: WaitForPodsReady = WaitForPodsReady()
    fair_sharing: FairSharing | None = None
    admission_fair_sharing: AdmissionFairSharing | None = None
    resources: Resources = Resources()
    object_retention_policies: ObjectRetentionPolicies = ObjectRetentionPolicies()


class ConfigurationFile(Configuration):
    unserved: list[str] = []
    """The paths of the fields that the file has, and that have no effect."""


WITHOUT_A_FILE = ConfigurationFile()
