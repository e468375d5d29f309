"""What a job's namespace means for it: whether it is queued at all, and whether it has to be."""

from shared.api import managed
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.resources import NAMESPACE, Json, Resource
from shared.api.volcano.job import JOB
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL
from shared.settings import settings
from workers.runtime.controller import ReconcileContext
from workers.runtime.namespaces import NAMESPACES

NOT_MANAGED = (
    "it runs without quota, as the Configuration file leaves its kind out of"
    " integrations.frameworks, or its namespace out of managedJobsNamespaceSelector"
)


def is_managed(ctx: ReconcileContext, resource: Resource) -> bool:
    """A "no" is confirmed live, since a policy that knew better may have suspended the job."""
    return not settings().kueue_config or any(
        managed.is_managed(settings().kueue, resource, read(ctx, ctx.key.namespace))
        for read in (_labels, _live_labels)
    )


def requires_a_queue(ctx: ReconcileContext, namespace: str) -> bool:
    return managed.requires_a_queue(_labels(ctx, namespace))


def gets_the_default_queue(ctx: ReconcileContext, resource: Resource, job: Json) -> bool:
    if names_a_queue(resource, job):
        return False
    return managed.gets_the_default_queue(
        settings().kueue, resource, _labels(ctx, ctx.key.namespace)
    )


def names_a_queue(resource: Resource, job: Json) -> bool:
    labels = job["metadata"].get("labels", {})
    if labels.get(QUEUE_LABEL) or not settings().scope.runs("volcano-queues"):
        return bool(labels.get(QUEUE_LABEL))
    if resource == JOB:  # Its CRD fills in `default`, which means no queue where there is none.
        return job["spec"].get("queue", "") not in ("", managed.DEFAULT_QUEUE)
    return resource.group == "ray.io" and bool(labels.get(VOLCANO_QUEUE_LABEL))


def _labels(ctx: ReconcileContext, name: str) -> managed.Labels:
    cached = ctx.look_up(NAMESPACES, [name]).get(name)
    return cached["metadata"].get("labels", {}) if cached else _live_labels(ctx, name)


def _live_labels(ctx: ReconcileContext, name: str) -> managed.Labels:
    namespace = ctx.kube.get(NAMESPACE, None, name)
    return namespace["metadata"].get("labels", {}) if namespace else {}
