"""Builders for Ray's kinds, and ways to wait for them."""

from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.dashboard import Dashboard
from shared.errors import Problem
from tests.support.waiting import eventually


def template(container=None, **pod):
    no_statistics = {"name": "RAY_USAGE_STATS_ENABLED", "value": "0"}
    ray = {"name": "ray", "image": "none", "env": [no_statistics]} | (container or {})
    return {"spec": {"containers": [ray]} | pod}


def group(name="small", replicas=1, container=None, **fields):
    return {"groupName": name, "replicas": replicas, "template": template(container)} | fields


def cluster_spec(*groups, head=None, **fields):
    head = {"template": template()} | (head or {})
    return {"rayVersion": "2.61.0", "headGroupSpec": head, "workerGroupSpecs": [*groups]} | fields


def ray_cluster(*groups, name="ray", labels=None, **fields):
    return _object("RayCluster", name, labels, cluster_spec(*groups, **fields))


def run_spec(entrypoint="true", **fields):
    on = {} if "clusterSelector" in fields else {"rayClusterSpec": cluster_spec()}
    return {"entrypoint": entrypoint, "submissionMode": "HTTPMode"} | on | fields


def ray_job(entrypoint="true", name="train", labels=None, **fields):
    return _object("RayJob", name, labels, run_spec(entrypoint, **fields))


def ray_cron_job(schedule, name="cron", labels=None, job=None, **fields):
    spec = {"schedule": schedule, "jobTemplate": job or run_spec()} | fields
    return _object("RayCronJob", name, labels, spec)


def on_cluster(name="ray"):
    return {"clusterSelector": {"ray.io/cluster": name}}


def _object(kind, name, labels, spec):
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": "ray.io/v1", "kind": kind, "metadata": metadata, "spec": spec}


def wait_for_status(ns, resource, name, seconds=60, **expected):
    def status():
        found = (ns.get(resource, name) or {}).get("status", {})
        assert {field: found.get(field) for field in expected} == expected, found
        return found

    return eventually(status, seconds, every=0.1)


def wait_for_job(ns, state, name="train", **expected):
    return wait_for_status(ns, RAY_JOB, name, jobDeploymentStatus=state, **expected)


def wait_for_cluster(ns, state="ready", name="ray", **expected):
    return wait_for_status(ns, RAY_CLUSTER, name, state=state, **expected)


def wait_for_runs(ns, resource, name, outcome, count=1, seconds=60):
    """Returns the runs that have that outcome, once there are enough of them."""

    def runs():
        status = ns.get(resource, name).get("status", {})
        found = [r for r in status.get("batchyard", {}).get("runs", []) if r["outcome"] == outcome]
        assert len(found) >= count, status
        return found

    return eventually(runs, seconds, every=0.1)


def edit(ns, resource, name, **spec):
    return ns.kube.patch(resource, ns.get(resource, name), {"spec": spec})


def dashboard_of(ns, cluster):
    """Once it answers: a Service's endpoints follow its pod a moment later."""
    dashboard = Dashboard.of(ns.kube, ns.name, cluster)

    def answers():
        try:
            return dashboard.job("unknown") is None
        except Problem as problem:
            raise AssertionError(str(problem)) from None

    eventually(answers, every=0.2)
    return dashboard
