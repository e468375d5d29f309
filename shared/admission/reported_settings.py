"""The settings in each ClusterQueue's status, by which commands decide as admission does."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from pydantic import TypeAdapter, ValidationError

from shared.admission.config import AdmissionSettings
from shared.api.resources import Json
from shared.errors import Problem

_REPORTED_APART = {"fair_sharing", "namespaces"}


def report_settings(settings: AdmissionSettings) -> Json:
    """For `status.batchyard`. Fair sharing shows as `status.fairSharing`, as it does in Kueue."""
    rest = _adapter().dump_python(
        settings, mode="json", by_alias=True, exclude_defaults=True, exclude=_REPORTED_APART
    )
    parts = {"namespaces": list(settings.namespaces), "settings": rest}
    return {name: part for name, part in parts.items() if part}


def read_reported_settings(cluster_queues: Iterable[Json]) -> AdmissionSettings:
    statuses = [obj.get("status", {}) for obj in cluster_queues]
    records: Json = next(filter(None, (each.get("batchyard") for each in statuses)), {})
    try:
        settings = _adapter().validate_python(records.get("settings", {}))
    except ValidationError:
        raise Problem(
            "cannot read the ClusterQueues' status.batchyard.settings: use the same version of"
            " batchyard as the cluster runs"
        ) from None
    return replace(
        settings,
        fair_sharing=any("fairSharing" in each for each in statuses),
        namespaces=tuple(records.get("namespaces", ())),
    )


@cache
def _adapter() -> TypeAdapter[AdmissionSettings]:
    return TypeAdapter(AdmissionSettings)
