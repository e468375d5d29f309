"""Which kinds are queued in which namespaces, and where a job cannot do without a queue.

The controllers ask `is_managed`, and the admission policies get the same answer from bindings.
"""

from collections.abc import Mapping

from shared.api.described.kinds import built_in, described_kinds
from shared.api.kueue.configuration import Configuration
from shared.api.resources import POD, Resource
from shared.api.scope import Scope

REQUIRE_QUEUE_LABEL = "batchyard.io/require-queue"
DEFAULT_QUEUE = "default"

_OF_PODS = ("pod", "deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset")
_OF_RAY = ("ray.io/rayjob", "ray.io/raycluster")

Labels = Mapping[str, str]


def framework_of(resource: Resource) -> str:
    """Its name in `integrations.frameworks`."""
    kind = resource.kind.lower()
    return kind if resource.group in ("", "apps") else f"{resource.group}/{kind}"


def unknown_frameworks(config: Configuration, scope: Scope) -> list[str]:
    described = (framework_of(each.resource) for each in described_kinds(scope))
    known = {*_OF_PODS, *_OF_RAY, *described, "batch.volcano.sh/job"}
    return [name for name in config.integrations.frameworks or () if name not in known]


def is_listed(config: Configuration, resource: Resource) -> bool:
    """Kueue has no name for Volcano's Job or an administrator's kind, so those always count."""
    listed, name = config.integrations.frameworks, framework_of(resource)
    if listed is None or name in listed:
        return True
    if resource == POD:  # The serving kinds are queued through their pods.
        return any(each in listed for each in _OF_PODS)
    return name not in (*_OF_PODS, *_OF_RAY, *(framework_of(each.resource) for each in built_in()))


def is_listed_for_default(config: Configuration, resource: Resource) -> bool:
    """Whether manageJobsWithoutQueueName takes in the kind.

    It would hold back every pod of the cluster's add-ons, so for pods that must be spelt out.
    """
    is_meant = resource != POD or "pod" in (config.integrations.frameworks or ())
    return config.manage_jobs_without_queue_name and is_listed(config, resource) and is_meant


def requires_a_queue(namespace: Labels) -> bool:
    return namespace.get(REQUIRE_QUEUE_LABEL) == "true"


def is_managed(config: Configuration, resource: Resource, namespace: Labels) -> bool:
    """The label comes before the file, so that no kind is left out of enforcement by oversight."""
    is_selected = config.managed_jobs_namespace_selector.selects(namespace)
    return requires_a_queue(namespace) or (is_selected and is_listed(config, resource))


def gets_the_default_queue(config: Configuration, resource: Resource, namespace: Labels) -> bool:
    is_selected = config.managed_jobs_namespace_selector.selects(namespace)
    return requires_a_queue(namespace) or (is_selected and is_listed_for_default(config, resource))
