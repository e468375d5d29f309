"""CEL for an object's controller, where that is a job whose quota it could run on."""

from shared.api.admission_policy import MAY_ADMIT
from shared.api.described.children import controlled_by, written_by_operator
from shared.api.described.kinds import described_kinds
from shared.api.managed import REQUIRE_QUEUE_LABEL
from shared.api.registrations import REGISTRATIONS, load
from shared.api.resources import POD, Resource
from shared.api.scope import Scope

HERE = f"this namespace has the label {REQUIRE_QUEUE_LABEL}"

_OURS = [kind for each in REGISTRATIONS if each.queued and (kind := load(each.queued)) != POD]
_CONTROLLER = "metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))"
SAME_CONTROLLER = f"oldObject != null && object.{_CONTROLLER} == oldObject.{_CONTROLLER}"


def job_kinds(scope: Scope) -> list[Resource]:
    """The kinds whose quota covers the pods that they make.

    A pod may own pods too, as Spark's driver does, but its quota is for itself alone.
    """
    return [*_OURS, *(each.resource for each in described_kinds(scope))]


def is_from_a_job(scope: Scope) -> str:
    """Another operator may serve one of our own kinds, and then nobody charges its jobs."""
    described = written_by_operator(each.resource for each in described_kinds(scope))
    return f"({described} || {written_by_operator(_OURS)} && {MAY_ADMIT})"


def no_forged_owner(scope: Scope) -> dict[str, str]:
    kinds = job_kinds(scope)
    rule = (
        f"object == null || {SAME_CONTROLLER} || !{controlled_by(kinds)}"
        f" || {written_by_operator(kinds)}"
    )
    return {
        rule: f"{HERE}, so only a job's operator can name it as an owner: remove that reference"
    }
