"""Jobs of two one-CPU pods for each queued kind, and a client that has the chart's author role."""

from contextlib import suppress
from functools import cache

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.managed import REQUIRE_QUEUE_LABEL
from shared.api.pods.serving import DEPLOYMENT, STATEFUL_SET
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD, SERVICE_ACCOUNT
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from shared.kube.errors import ApiError
from tests.support import chart, described, jobs, ray
from tests.support.described import JOB_SET, PYTORCH_JOB
from tests.support.queued_pods import pod, serving
from tests.support.waiting import eventually

ONE_CPU = {"resources": {"requests": {"cpu": "1"}}}


@cache
def author_of(plane):
    return _client(plane, "author")


@cache
def editor_of(plane):
    """An author who may also write pods and what makes them, as Kubernetes' role `edit` may."""
    resources = {
        "": ["pods", "pods/resize"],
        "apps": ["deployments", "replicasets", "statefulsets"],
        "kubeflow.org": ["pytorchjobs/scale"],
    }
    verbs = ["get", "list", "create", "update", "patch", "delete"]
    rules = ({"apiGroups": [g], "resources": each, "verbs": verbs} for g, each in resources.items())
    return _client(plane, "editor", *rules)


def _client(plane, name, *further_rules):
    (role,) = (o for o in chart.render({}) if o["metadata"]["name"] == f"{chart.RELEASE}-author")
    account = {"name": name, "namespace": chart.RELEASE_NAMESPACE}
    plane.kube.create(SERVICE_ACCOUNT, {"metadata": account})
    binding = {
        "apiVersion": role["apiVersion"],
        "kind": "ClusterRoleBinding",
        "metadata": {"name": name},
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [account | {"kind": "ServiceAccount"}],
    }
    role = role | {"metadata": {"name": name}, "rules": [*role["rules"], *further_rules]}
    chart.grant(plane.kube, [role, binding])
    return Kube.connect(str(chart.kubeconfig_of(plane, chart.RELEASE_NAMESPACE, name)))


def require_a_queue(ns):
    """Returns once the API server's policies have seen the namespace's label."""
    ns.label({REQUIRE_QUEUE_LABEL: "true"})

    def is_queued():
        # The label may arrive between a request's mutation and its validation, which refuses it.
        with suppress(ApiError):
            trial = dry_run(ns, POD, pod("trial", queue=None))
            return QUEUE_LABEL in trial["metadata"].get("labels", {})

    eventually(is_queued)


def dry_run(ns, resource, obj):
    return ns.kube.transport.request("POST", resource.path(ns.name), obj, query={"dryRun": "All"})


def unqueued(resource, **fields):
    """Two one-CPU pods of any kind, in no queue."""
    builders = {
        JOB_SET: described.job_set,
        PYTORCH_JOB: described.pytorch_job,
        POD: lambda: pod("train", cpu=2),
        DEPLOYMENT: lambda: serving(DEPLOYMENT, 2, "train"),
        STATEFUL_SET: lambda: serving(STATEFUL_SET, 2, "train", podManagementPolicy="Parallel"),
    }
    obj = builders[resource]() if resource in builders else queued(resource, **fields)
    return obj | {"metadata": {"name": obj["metadata"]["name"]}}


def queued(resource, name="train", pod=None, annotations=None, **spec):
    """It is in the queue `main`. `pod` and `annotations` go into its pod templates."""
    template = jobs.task(pod=jobs.cpus(1) | (pod or {}))["template"]
    ray_template = ray.template(ONE_CPU, **pod or {})
    for each in (template, ray_template):
        each["metadata"] = {"annotations": annotations or {}}
    head = {"template": ray_template}
    cluster = ray.cluster_spec(ray.group(template=ray_template), head=head)
    specs = {
        JOB: {"tasks": [{"name": "main", "replicas": 2, "template": template}]},
        BATCH_JOB: {"parallelism": 2, "template": template},
        RAY_CLUSTER: cluster,
        RAY_JOB: ray.run_spec("sleep 600", rayClusterSpec=cluster),
    }
    return {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {"name": name, "labels": {QUEUE_LABEL: "main"}},
        "spec": specs[resource] | spec,
    }
