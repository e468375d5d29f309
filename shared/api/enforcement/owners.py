"""CEL for an object's controller, where that is a job whose quota it could run on."""

from shared.api.described.children import controlled_by, written_by_operator
from shared.api.described.kinds import described_kinds
from shared.api.managed import REQUIRE_QUEUE_LABEL
from shared.api.registrations import enabled_in, load
from shared.api.resources import POD, Resource
from shared.api.scope import Scope

HERE = f"this namespace has the label {REQUIRE_QUEUE_LABEL}"

_CONTROLLER = "metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))"
SAME_CONTROLLER = f"oldObject != null && object.{_CONTROLLER} == oldObject.{_CONTROLLER}"


def job_kinds(scope: Scope) -> list[Resource]:
    """The kinds whose quota covers the pods that they make.

    A pod may own pods too, as Spark's driver does, but its quota is for itself alone.
    """
    ours = (load(each.queued) for each in enabled_in(scope) if each.queued)
    described = (each.resource for each in described_kinds(scope))
    return [each for each in (*ours, *described) if each != POD]


def no_forged_owner(scope: Scope) -> dict[str, str]:
    kinds = job_kinds(scope)
    rule = (
        f"object == null || {SAME_CONTROLLER} || !{controlled_by(kinds)}"
        f" || {written_by_operator(kinds)}"
    )
    return {
        rule: f"{HERE}, so only a job's operator can name it as an owner: remove that reference"
    }
