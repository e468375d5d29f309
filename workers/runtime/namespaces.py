"""Admission's watch of namespaces. The job framework reads their labels from the same cache."""

from shared.api.objects import pick
from shared.api.registrations import QUOTA
from shared.api.resources import NAMESPACE, Json
from shared.store.keys import Key
from workers.runtime.controller import Watch


def _trim(obj: Json) -> Json:
    return {"metadata": pick(obj["metadata"], "name", "uid", "labels")}


NAMESPACES = Watch(f"{QUOTA.name}/namespaces", NAMESPACE, _trim, lambda _: [Key(QUOTA.name)])
