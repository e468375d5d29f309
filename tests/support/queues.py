"""Builders for Kueue's objects, so that a test mentions only what matters to it."""

from shared.api.kueue.common import API_VERSION


def _object(kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata} | fields


def flavor(name="default", **spec):
    return _object("ResourceFlavor", name, spec=spec)


def group(**flavors):
    """`group(spot={"cpu": 4})`. A quota may be (nominal, borrowing limit, lending limit)."""

    def quota(name, given):
        fields = ("nominalQuota", "borrowingLimit", "lendingLimit")
        values = zip(fields, given if isinstance(given, tuple) else (given,), strict=False)
        return {"name": name} | {field: value for field, value in values if value is not None}

    return {
        "coveredResources": list(next(iter(flavors.values()))),
        "flavors": [
            {"name": name, "resources": [quota(*each) for each in quotas.items()]}
            for name, quotas in flavors.items()
        ],
    }


def cluster_queue(name, *groups, cpu=None, **spec):
    groups = list(groups) if cpu is None else [group(default={"cpu": cpu})]
    spec = {"namespaceSelector": {}, "resourceGroups": groups} | spec
    return _object("ClusterQueue", name, spec={k: v for k, v in spec.items() if v is not None})


def cohort(name, *groups, **spec):
    return _object("Cohort", name, spec={"resourceGroups": list(groups)} | spec)


def local_queue(name, cluster_queue=None, namespace="default", **spec):
    spec = {"clusterQueue": cluster_queue or name} | spec
    return _object("LocalQueue", name, namespace, spec=spec)


def priority_class(name, value):
    return _object("WorkloadPriorityClass", name, value=value)


def admission_check(name, controller="example.com/checker"):
    return _object("AdmissionCheck", name, spec={"controllerName": controller})


def pod_set(requests, count=1, name="main", pod=None, **fields):
    container = {"name": "app", "image": "none", "resources": {"requests": requests}}
    template = {"spec": {"containers": [container]} | (pod or {})}
    return {"name": name, "count": count, "template": template} | fields


def workload(name, queue, *pod_sets, cpu=1, namespace="default", owner=None, **spec):
    """With `owner`, a job's controller must release it when it is evicted."""
    spec = {"queueName": queue, "podSets": list(pod_sets) or [pod_set({"cpu": cpu})]} | spec
    made = _object("Workload", name, namespace, spec=spec)
    if owner:
        reference = {"apiVersion": "example.com/v1", "kind": "Job", "name": owner, "uid": owner}
        made["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return made


def condition(obj, type):
    """An empty dictionary if the object lacks it."""
    conditions = obj.get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == type), {})


def is_true(obj, type):
    return condition(obj, type).get("status") == "True"


def with_conditions(obj, at="2026-01-01T00:00:00Z", **reasons):
    """Its conditions, after setting some: `Finished=(True, "Succeeded")`."""
    kept = [c for c in obj.get("status", {}).get("conditions", []) if c["type"] not in reasons]
    return kept + [
        {"type": type, "status": str(status), "reason": reason}
        | {"message": "", "lastTransitionTime": at}
        for type, (status, reason) in reasons.items()
    ]


def released(obj):
    """What a job's controller writes once the pods of an evicted Workload are gone."""
    conditions = with_conditions(
        obj, QuotaReserved=(False, "Pending"), Admitted=(False, "NoReservation")
    )
    return {"admission": None, "conditions": conditions}


def finished(obj):
    return {"conditions": with_conditions(obj, Finished=(True, "Succeeded"))}
