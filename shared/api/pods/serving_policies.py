"""The admission policies that pass a serving kind's queue label on to its pod templates."""

from collections.abc import Iterator
from functools import partial

from shared.api.admission_policy import MAY_ADMIT, with_binding
from shared.api.json_patches import mutation, put, remove
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.managed import framework_of
from shared.api.pods.metadata import PARENT_ANNOTATION
from shared.api.pods.policies import (
    annotation,
    label,
    matching,
    validating,
)
from shared.api.pods.serving import (
    DEPLOYMENT,
    LEADER_WORKER_SET,
    STATEFUL_SET,
    TEMPLATE_PATHS,
    copied_labels,
)
from shared.api.resources import Json, Resource
from shared.api.scope import Scope


def _policies(
    resource: Resource, mutating_version: str | None, scope: Scope
) -> list[tuple[Resource, Json]]:
    name, kind = f"queued-{resource.plural}", resource.kind
    found = []
    if mutating_version:
        spec = matching(resource, scope, "CREATE", "UPDATE")
        spec |= {"reinvocationPolicy": "IfNeeded", "mutations": template_mutations(resource)}
        found += with_binding(mutating_version, "Mutating", f"batchyard-mark-{name}", spec, {})

    stays = (
        f"the label {QUEUE_LABEL} cannot be removed: name another queue, or create the {kind} anew"
    )
    messages = {f"{label(QUEUE_LABEL)}.hasValue() || {MAY_ADMIT}": stays}
    found += validating(f"batchyard-guard-{name}", matching(resource, scope, "UPDATE"), messages)

    is_marked = annotation(PARENT_ANNOTATION, _template("object", TEMPLATE_PATHS[resource][-1]))
    messages = {
        f"{is_marked}.hasValue()": f"the pods of this {kind} start at once and are charged as they"
        " stand, as this cluster has no MutatingAdmissionPolicy to gate them"
    }
    spec = matching(resource, scope, "CREATE")
    return found + validating(f"batchyard-warn-of-un{name}", spec, messages, "Warn")


def template_mutations(resource: Resource) -> list[Json]:
    """For an object that has the queue label. Repeating them changes nothing."""
    return [each for path in TEMPLATE_PATHS[resource] for each in _mutations(resource, path)]


def _mutations(resource: Resource, path: tuple[str, ...]) -> Iterator[Json]:
    template, old = _template("object", path), _template("oldObject", path)
    parent = annotation(PARENT_ANNOTATION, template)
    # A changed template replaces the pods, so it is marked only when that happens anyway.
    may_change = f"(oldObject == null || {template} != {old} || {parent}.hasValue())"
    applies = f"{template}.hasValue() && {may_change}"
    if resource == STATEFUL_SET:  # One that a LeaderWorkerSet has made is marked already.
        applies += f" && {parent}.orValue('') != '{framework_of(LEADER_WORKER_SET)}'"

    at = (*path, "metadata", "annotations", PARENT_ANNOTATION)
    yield mutation(applies, put(at, f"'{framework_of(resource)}'"))
    for name in copied_labels(resource):
        at, own = (*path, "metadata", "labels", name), label(name)
        yield mutation(f"{applies} && {own}.hasValue()", put(at, f"{own}.value()"))
        copy = label(name, template)
        was_copied = f"{copy}.hasValue() && {copy} == {label(name, 'oldObject')}"
        yield mutation(f"oldObject != null && !{own}.hasValue() && {was_copied}", remove(at))


def _template(obj: str, path: tuple[str, ...]) -> str:
    return ".?".join((f"dyn({obj})", *path))


of_deployments = partial(_policies, DEPLOYMENT)
of_stateful_sets = partial(_policies, STATEFUL_SET)
of_leader_worker_sets = partial(_policies, LEADER_WORKER_SET)
