"""Finds the labels and annotations of Volcano and Kueue that have no effect where they are set.

It knows the keys that do have one, so a misspelt or newer key is found too.
"""

from collections.abc import Iterator, Set

from shared.api.events import Event
from shared.api.kueue.common import GATED_BY_ANNOTATION, PREBUILT_NAME, QUEUE_LABEL
from shared.api.objects import pick
from shared.api.resources import Json

KUEUE_PREFIXES = ("kueue.x-k8s.io/", "provreq.kueue.x-k8s.io/")
VOLCANO_PREFIXES = ("volcano.sh/", "scheduling.volcano.sh/", "sla-waiting-time")


def _keys(prefix: str, names: str) -> set[str]:
    return {f"{prefix}/{name}" for name in names.split()}


_KUEUE, _VOLCANO = "kueue.x-k8s.io", "volcano.sh"

# Each set also has the keys that only describe an object, and those that batchyard writes.
_JOB_LABELS = {
    *_keys(_KUEUE, "queue-name priority-class max-exec-time-seconds prebuilt-workload-name"),
    *_keys(_VOLCANO, "queue-name job-type cronjob-name"),
}
_JOB_ANNOTATIONS = {
    GATED_BY_ANNOTATION,
    PREBUILT_NAME,
    f"{_VOLCANO}/cronjob-scheduled-timestamp",
}
_BATCH_JOB_ANNOTATIONS = _keys(_KUEUE, "job-min-parallelism job-completions-equal-parallelism")
_POD_LABELS = _keys(_KUEUE, "podset local-queue-name cluster-queue-name")
_POD_ANNOTATIONS = {
    *_keys(_KUEUE, "workload safe-to-forcefully-delete"),
    # These are copied to the Workload, which says what becomes of them.
    *_keys(_KUEUE, "podset-required-topology podset-preferred-topology podset-group-name"),
    *_keys(_KUEUE, "podset-unconstrained-topology podset-slice-size pod-index-offset"),
    *_keys(_KUEUE, "podset-slice-required-topology podset-slice-required-topology-constraints"),
}
_QUEUED_POD_LABELS = _keys(_KUEUE, "managed pod-group-name pod-group-pod-index")
_QUEUED_POD_ANNOTATIONS = {
    *_keys(_KUEUE, "pod-group-name pod-group-total-count pod-group-fast-admission role-hash"),
    *_keys(_KUEUE, "pod-group-serving pod-group-pod-index-label retriable-in-group"),
    f"{_KUEUE}/pod-suspending-parent",
}
_OF_A_QUEUED_POD = (
    _JOB_LABELS | _POD_LABELS | _QUEUED_POD_LABELS,
    _JOB_ANNOTATIONS | _POD_ANNOTATIONS | _QUEUED_POD_ANNOTATIONS,
)


def unserved_on_job(job: Json, prefixes: tuple[str, ...], *, is_batch_job: bool) -> list[str]:
    annotations = _JOB_ANNOTATIONS | (_BATCH_JOB_ANNOTATIONS if is_batch_job else set())
    return unserved(job["metadata"], prefixes, _JOB_LABELS, annotations)


def unserved_on_pod(pod: Json) -> list[str]:
    """For a pod that is queued itself. Its role comes from its spec, whatever `role-hash` says."""
    return unserved(pod["metadata"], KUEUE_PREFIXES, *_OF_A_QUEUED_POD)


def unserved_in_templates(job: Json, prefixes: tuple[str, ...]) -> list[str]:
    named = {
        f"{each} in a template"
        for metadata in _template_metadata(job.get("spec"))
        for each in unserved(metadata, prefixes, *_served_in_template(metadata))
    }
    return sorted(named)


def _served_in_template(metadata: Json) -> tuple[Set[str], Set[str]]:
    """With the queue label, its pods are queued themselves if the job is not."""
    if QUEUE_LABEL in _object_at(metadata, "labels"):
        return _OF_A_QUEUED_POD
    return _POD_LABELS, _POD_ANNOTATIONS


def unserved(
    metadata: Json,
    prefixes: tuple[str, ...],
    labels: Set[str] = frozenset(),
    annotations: Set[str] = frozenset(),
) -> list[str]:
    """Names each key that has one of the prefixes, and is not among the given ones."""
    return [
        f"the {kind} {key}"
        for kind, served in (("label", labels), ("annotation", annotations))
        for key in sorted(_object_at(metadata, f"{kind}s"))
        if key.startswith(prefixes) and key not in served
    ]


def unserved_events(named: list[str]) -> list[Event]:
    message = f"batchyard does not serve {', '.join(named)}, and runs the job without"
    return [Event("UnsupportedField", message, warning=True)] if named else []


def _object_at(parent: Json, name: str) -> Json:
    """No schema checks a template, so it may hold anything."""
    return found if isinstance(found := parent.get(name), dict) else {}


def _template_metadata(value: object) -> Iterator[Json]:
    """A template is an object with a `spec`, wherever a kind keeps it. It may hold others."""
    if isinstance(value, dict) and "spec" in value:
        yield _object_at(value, "metadata")
        yield from _template_metadata(pick(_object_at(value, "spec"), "template", "replicatedJobs"))
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _template_metadata(each)
