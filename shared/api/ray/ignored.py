"""What a RayCluster or RayJob asks for that has no effect here."""

from collections.abc import Iterator

from shared.api.events import Event
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.model import Metadata
from shared.api.ray.checks import cluster_problem
from shared.api.ray.cluster import (
    KEEP_HEAD_ANNOTATION,
    OVERWRITE_COMMAND_ANNOTATION,
    RayClusterSpec,
)
from shared.api.ray.cron_job import CRON_JOB_LABEL
from shared.api.ray.job import (
    ORIGIN_KIND_LABEL,
    ORIGIN_NAME_LABEL,
    SCHEDULED_ANNOTATION,
    SUBMISSION_MODE_LABEL,
)
from shared.api.ray.versions import autoscaler_version
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL

_PREFIXES = ("ray.io/", "volcano.sh/", "yunikorn.apache.org/", "kai.scheduler/")
"""KubeRay's own, and those that it reads for a batch scheduler."""
_LABELS = {CRON_JOB_LABEL, ORIGIN_KIND_LABEL, ORIGIN_NAME_LABEL, SUBMISSION_MODE_LABEL}
_ANNOTATIONS = {
    KEEP_HEAD_ANNOTATION,
    OVERWRITE_COMMAND_ANNOTATION,
    SCHEDULED_ANNOTATION,
}
_RESIZE_ANNOTATION = "ray.io/ippr"
_MOST_NAMED = 32


def ignored_fields(
    metadata: Metadata, spec: RayClusterSpec | None, *, in_volcano_queue: bool
) -> list[str]:
    """Whatever is not known to be served is named, so a misspelt or a newer key is named too."""
    labels = _LABELS | ({VOLCANO_QUEUE_LABEL} if in_volcano_queue else set())
    annotations = _ANNOTATIONS | (set() if names_a_queue(metadata) else {_RESIZE_ANNOTATION})
    return [
        *(_unserved_fields(spec) if spec else ()),
        *(_overridden_fields(spec) if spec and spec.enable_in_tree_autoscaling else ()),
        *_unserved_keys("label", metadata.labels, labels),
        *_unserved_keys("annotation", metadata.annotations, annotations),
    ][:_MOST_NAMED]


def names_a_queue(metadata: Metadata) -> bool:
    """Ray's autoscaler may then not resize pods in place, because quota would not follow."""
    return any(metadata.labels.get(label) for label in (QUEUE_LABEL, VOLCANO_QUEUE_LABEL))


def ignored_events(before: list[str], now: list[str]) -> list[Event]:
    message = f"these have no effect in batchyard, and the cluster runs without: {', '.join(now)}"
    return [Event("UnsupportedField", message, warning=True)] if set(now) - set(before) else []


def _unserved_fields(spec: RayClusterSpec) -> list[str]:
    head = spec.head_group_spec
    asked_for = {
        "gcsFaultToleranceOptions": spec.gcs_fault_tolerance_options is not None,
        "historyServerOptions": spec.history_server_options is not None,
        "networkPolicy": spec.network_policy is not None,
        "tlsOptions": (spec.tls_options or {}).get("enabled"),
        "upgradeStrategy": (spec.upgrade_strategy or {}).get("type") == "Recreate",
        "authOptions.enableK8sTokenAuth": spec.auth_options
        and spec.auth_options.enable_k8s_token_auth,
        "headGroupSpec.enableIngress": head.enable_ingress,
        "headGroupSpec.ingressOptions": head.ingress_options,
    }
    return [name for name, is_asked_for in asked_for.items() if is_asked_for]


def _overridden_fields(spec: RayClusterSpec) -> Iterator[str]:
    """Those that do not suit the version of the autoscaler that will run."""
    if cluster_problem(spec):
        return
    version, workers = autoscaler_version(spec), spec.worker_group_specs
    if spec.autoscaler_options.version not in (None, version):
        yield "autoscalerOptions.version (the head's RAY_enable_autoscaler_v2 overrides it)"
    if version == "v1" and any(group.idle_timeout_seconds for group in workers):
        yield "workerGroupSpecs[].idleTimeoutSeconds (it needs autoscaler v2)"
    if version == "v2" and not all(g.never_restarts for g in (spec.head_group_spec, *workers)):
        yield "restartPolicy (autoscaler v2 needs Never)"


def _unserved_keys(what: str, given: dict[str, str], served: set[str]) -> list[str]:
    return [
        f"{what} {key}"
        for key, value in sorted(given.items())
        if key.startswith(_PREFIXES) and key not in served and value.lower() != "false"
    ]
