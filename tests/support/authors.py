"""Jobs of two one-CPU pods for each queued kind, and a client that has the chart's author role."""

from functools import cache

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import SERVICE_ACCOUNT
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from tests.support import chart, jobs, ray

ONE_CPU = {"resources": {"requests": {"cpu": "1"}}}


@cache
def author_of(plane):
    name = f"{chart.RELEASE}-author"
    (role,) = (obj for obj in chart.render({}) if obj["metadata"]["name"] == name)
    account = {"name": "author", "namespace": chart.RELEASE_NAMESPACE}
    plane.kube.create(SERVICE_ACCOUNT, {"metadata": account})
    binding = {
        "apiVersion": role["apiVersion"],
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "author"},
        "roleRef": {"kind": "ClusterRole", "name": "author"},
        "subjects": [account | {"kind": "ServiceAccount"}],
    }
    chart.grant(plane.kube, [role | {"metadata": {"name": "author"}}, binding])
    return Kube.connect(str(chart.kubeconfig_of(plane, chart.RELEASE_NAMESPACE, "author")))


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
