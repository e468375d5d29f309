"""Recognises the operators that batchyard replaces, by what their own installers name things."""

import re
from dataclasses import dataclass

from shared.api.crd import MANAGED_BY
from shared.api.objects import full_name
from shared.api.resources import LEASE, Json, Resource
from shared.api.scope import Scope
from shared.api.times import parse_time
from shared.kube.client import Kube

DEPLOYMENT = Resource("apps/v1", "Deployment", "deployments")
WEBHOOK_CONFIGURATIONS = tuple(
    Resource("admissionregistration.k8s.io/v1", kind, f"{kind.lower()}s", namespaced=False)
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
)
API_SERVICE = Resource("apiregistration.k8s.io/v1", "APIService", "apiservices", namespaced=False)


@dataclass(frozen=True)
class Operator:
    name: str
    domain: str
    """Its API groups end in this."""
    controller: str
    """Our controller for its main kind. Those for its other kinds need this one."""
    image: str
    lease: str
    webhook: str
    """Matches the name of a webhook, of its configuration or of its Service."""

    def owns(self, group: str) -> bool:
        return f".{group}".endswith(f".{self.domain}")


VOLCANO = Operator(
    "Volcano",
    "volcano.sh",
    "jobs",
    image="vc-controller-manager",
    lease="vc-controller-manager",
    webhook=r".*\.volcano\.sh|volcano-admission-service.*",
)
KUEUE = Operator(
    "Kueue",
    "kueue.x-k8s.io",
    "quota",
    image="kueue",
    lease="c1f6bfd2.kueue.x-k8s.io",
    webhook=r"(.*-)?kueue-(webhook-service|(mutating|validating)-webhook-configuration)",
)
KUBERAY = Operator(
    "KubeRay",
    "ray.io",
    "rayclusters",
    image="kuberay/operator|kuberay-operator",
    lease="ray-operator-leader",
    webhook=r"kuberay-.*webhook-(service|configuration)",
)
OPERATORS = (VOLCANO, KUEUE, KUBERAY)


@dataclass(frozen=True)
class RunningOperator:
    operator: Operator
    evidence: str
    fix: str


def is_ours(obj: Json) -> bool:
    return bool(obj["metadata"].get("labels", {}).get(MANAGED_BY) == "batchyard")


def operator_of(group: str) -> Operator:
    return next(each for each in OPERATORS if each.owns(group))


def _operators_in(scope: Scope) -> list[Operator]:
    """Those that would work on the same objects as the controllers that are enabled."""
    shares_queues = [VOLCANO] if scope.runs("volcano-queues") else []
    return [each for each in OPERATORS if scope.runs(each.controller) or each in shares_queues]


def running_operators(kube: Kube, scope: Scope, now: float) -> list[RunningOperator]:
    """This misses one that runs an image of another name and has no leader election."""
    deployments, leases = list(filter(is_scaled_up, kube.list(DEPLOYMENT))), kube.list(LEASE)
    found = []
    for operator in _operators_in(scope):
        for deployment in deployments:
            if _runs_image(deployment, operator.image):
                evidence = f"its Deployment {full_name(deployment)} has pods"
                found.append(RunningOperator(operator, evidence, f"run {scale_down(deployment)}"))
        for lease in leases:
            if lease["metadata"]["name"] == operator.lease and _is_held(lease, now):
                evidence = f"it holds the Lease {full_name(lease)}"
                fix = "stop it, and let the Lease run out"
                found.append(RunningOperator(operator, evidence, fix))
    return found


def webhooks_of_others(kube: Kube, scope: Scope) -> list[tuple[Resource, Json]]:
    """Their webhooks and API services, which would fail requests once those operators stop."""
    operators = _operators_in(scope)
    # Kueue serves its visibility API itself. An API that is down holds up every namespace deletion.
    found = [
        (API_SERVICE, each)
        for each in kube.list(API_SERVICE)
        if each["spec"].get("service") and any(o.owns(each["spec"]["group"]) for o in operators)
    ]
    return found + [
        (resource, configuration)
        for resource in WEBHOOK_CONFIGURATIONS
        for configuration in kube.list(resource)
        if any(_is_in_the_way(configuration, operator, scope) for operator in operators)
    ]


def is_scaled_up(deployment: Json) -> bool:
    return bool(deployment["spec"].get("replicas") or deployment.get("status", {}).get("replicas"))


def scale_down(deployment: Json) -> str:
    metadata = deployment["metadata"]
    return f"`kubectl -n {metadata['namespace']} scale deployment {metadata['name']} --replicas=0`"


def _runs_image(deployment: Json, pattern: str) -> bool:
    containers = deployment["spec"]["template"]["spec"]["containers"]
    return any(re.fullmatch(rf"(.*/)?({pattern})([:@][^/]*)?", c["image"]) for c in containers)


def _is_held(lease: Json, now: float) -> bool:
    spec = lease.get("spec", {})
    if not (spec.get("holderIdentity") and spec.get("renewTime")):
        return False
    return bool(now < parse_time(spec["renewTime"]) + spec.get("leaseDurationSeconds", 0))


def _is_in_the_way(configuration: Json, operator: Operator, scope: Scope) -> bool:
    def is_theirs(hook: Json) -> bool:
        service = hook["clientConfig"].get("service", {}).get("name", "")
        names = (configuration["metadata"]["name"], hook["name"], service)
        return any(re.fullmatch(operator.webhook, name) for name in names)

    hooks = configuration.get("webhooks", [])
    if not (hooks and all(map(is_theirs, hooks))):
        return False
    if operator is not VOLCANO or scope.runs("volcano-queues"):
        return True
    # Volcano's scheduler may stay, with its webhooks for pods, PodGroups and Queues.
    rules = (rule for hook in hooks for rule in hook.get("rules", []))
    return any("batch.volcano.sh" in rule["apiGroups"] for rule in rules)
