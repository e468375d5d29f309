"""Marks the pod templates of a serving kind that no admission policy has marked."""

from shared.api.managed import framework_of
from shared.api.objects import pick
from shared.api.pods.metadata import ADMISSION_GATE, PARENT_ANNOTATION, is_gated, labels_of
from shared.api.pods.serving import copied_labels, queues_its_pods, templates_of
from shared.api.resources import Json, Resource
from shared.kube.errors import Conflict, NotFound
from workers.runtime.controller import Outdated, ReconcileContext


def pod_marks(resource: Resource, owner: Json) -> Json:
    """The metadata that puts one of its pods into its queue."""
    return {
        "labels": pick(labels_of(owner), *copied_labels(resource)),
        "annotations": {PARENT_ANNOTATION: framework_of(resource)},
    }


def template_patch(template: Json, metadata: Json, *, gated: bool) -> Json:
    if not gated or is_gated(template):
        return {"metadata": metadata}
    gates = [*(template["spec"].get("schedulingGates") or ()), {"name": ADMISSION_GATE}]
    return {"metadata": metadata, "spec": {"schedulingGates": gates}}


def mark_templates(ctx: ReconcileContext, resource: Resource, owner: Json) -> Json:
    """Returns the changed object. Its controller will replace its pods, unless it is paused.

    Where there is a MutatingAdmissionPolicy, any change makes that do the rest. Otherwise the
    templates must also bring the gate.
    """
    marks = pod_marks(resource, owner)
    for metadata, gated in ((pick(marks, "labels"), False), (marks, True)):
        if not queues_its_pods(resource, owner):
            changes: Json = {}
            for path, template in templates_of(resource, owner).items():
                parent = changes
                for name in path[:-1]:
                    parent = parent.setdefault(name, {})
                parent[path[-1]] = template_patch(template, metadata, gated=gated)
            owner = patch_unchanged(ctx, resource, owner, changes)
    return owner


def patch_unchanged(ctx: ReconcileContext, resource: Resource, obj: Json, changes: Json) -> Json:
    """Raises Outdated if the object has changed since it was read."""
    metadata = changes.get("metadata", {}) | pick(obj["metadata"], "resourceVersion")
    try:
        return ctx.kube.patch(resource, obj, changes | {"metadata": metadata})
    except (Conflict, NotFound):
        raise Outdated from None
