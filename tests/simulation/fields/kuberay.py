"""A change to each field of KubeRay's kinds. The stand-in for Ray runs only `sleep SECONDS`."""

from tests.simulation.fields.scenario import Scenario
from tests.support.ray import (
    cluster_spec,
    group,
    on_cluster,
    ray_cluster,
    ray_cron_job,
    ray_job,
    run_spec,
    template,
)


def _template_changes(path):
    return {
        f"{path}.metadata.labels": {"team": "a"},
        f"{path}.metadata.annotations": {"team": "a"},
        f"{path}.spec.hostname": "a",
    }


def _group_changes(path):
    return _template_changes(f"{path}.template") | {
        f"{path}.rayStartParams": {"num-cpus": "3"},
        f"{path}.resources": {"TPU": "1"},
        f"{path}.labels": {"zone": "a"},
    }


def _with_rule(**condition):
    return {"deletionRules": [{"policy": "DeleteCluster", "condition": condition}]}


def _cron_job(seconds, job=None, **spec):
    return ray_cron_job(
        "@every 4s", job=run_spec(f"sleep {seconds}", **on_cluster(), **job or {}), **spec
    )


_FIRST_WORKER = "ray-small-worker-spkmg"
"""The last part is a hash of the cluster's uid, which is the same in every run."""
_FAILS = {"activeDeadlineSeconds": 2}
_KEEP = {"onSuccess": {"policy": "DeleteNone"}, "onFailure": {"policy": "DeleteNone"}}
_OTHER_CONTROLLER = "kueue.x-k8s.io/multikueue"

SCENARIOS = [
    Scenario(
        "with workers",
        ray_cluster(group(replicas=2)),
        {
            **_group_changes("spec.headGroupSpec"),
            "spec.headGroupSpec.serviceType": "NodePort",
            "spec.headGroupSpec.headService": {"metadata": {"labels": {"team": "a"}}},
            **_group_changes("spec.workerGroupSpecs[]"),
            "spec.workerGroupSpecs[].groupName": "other",
            "spec.workerGroupSpecs[].replicas": 1,
            "spec.workerGroupSpecs[].minReplicas": 3,
            "spec.workerGroupSpecs[].maxReplicas": 1,
            "spec.workerGroupSpecs[].numOfHosts": 2,
            "spec.workerGroupSpecs[].suspend": True,
            "spec.workerGroupSpecs[].scaleStrategy.workersToDelete": [_FIRST_WORKER],
            "spec.rayVersion": "2.40.0",
            "spec.authOptions.mode": "disabled",
            "spec.authOptions.secretName": "mine",
            "spec.enableInTreeAutoscaling": True,
            "spec.headServiceAnnotations": {"team": "a"},
            "spec.suspend": True,
            "spec.managedBy": _OTHER_CONTROLLER,
        },
    ),
    Scenario(
        "that scales itself",
        ray_cluster(enableInTreeAutoscaling=True),
        {
            "spec.autoscalerOptions.version": "v1",
            "spec.autoscalerOptions.image": "other",
            "spec.autoscalerOptions.imagePullPolicy": "Always",
            "spec.autoscalerOptions.command": ["other"],
            "spec.autoscalerOptions.args": ["other"],
            "spec.autoscalerOptions.resources": {"requests": {"cpu": "2"}},
            "spec.autoscalerOptions.securityContext": {"runAsUser": 1},
            "spec.autoscalerOptions.env": [{"name": "TEAM", "value": "a"}],
            "spec.autoscalerOptions.envFrom": [{"configMapRef": {"name": "a"}}],
            "spec.autoscalerOptions.volumeMounts": [{"name": "a", "mountPath": "/a"}],
        },
    ),
    Scenario(
        "with a submitter",
        ray_job("sleep 1", submissionMode="K8sJobMode", submitterPodTemplate=template()),
        {
            "spec.entrypoint": "sleep 2",
            "spec.runtimeEnvYAML": "pip: [numpy]",
            "spec.metadata": {"team": "a"},
            "spec.entrypointNumCpus": 1,
            "spec.entrypointNumGpus": 1,
            "spec.entrypointResources": '{"TPU": 1}',
            "spec.jobId": "mine",
            "spec.submissionMode": "HTTPMode",
            "spec.rayClusterSpec.anyField": 1,
            **_template_changes("spec.submitterPodTemplate"),
            "spec.submitterConfig.backoffLimit": 5,
            "spec.activeDeadlineSeconds": 5,
            "spec.suspend": True,
            "spec.managedBy": _OTHER_CONTROLLER,
        },
    ),
    Scenario(
        "whose cluster is missing",
        ray_job("sleep 1", **on_cluster("missing")),
        {"spec.clusterSelector": {"ray.io/cluster": "ray"}, "spec.preRunningDeadlineSeconds": 2},
        before=[ray_cluster()],
    ),
    Scenario(
        "that never starts",
        ray_job(
            "sleep 1",
            rayClusterSpec=cluster_spec(authOptions={"secretName": "missing"}),
            preRunningDeadlineSeconds=2,
        ),
        {"spec.backoffLimit": 1},
    ),
    Scenario(
        "that succeeds",
        ray_job("sleep 1"),
        {"spec.shutdownAfterJobFinishes": True, "spec.schedule": "0 3 * * *"},
    ),
    Scenario(
        "that shuts its cluster down",
        ray_job("sleep 1", shutdownAfterJobFinishes=True),
        {"spec.ttlSecondsAfterFinished": 600},
    ),
    Scenario(
        "with a rule for success",
        ray_job("sleep 1", deletionStrategy=_with_rule(jobStatus="SUCCEEDED")),
        {
            "spec.deletionStrategy.deletionRules[].policy": "DeleteSelf",
            "spec.deletionStrategy.deletionRules[].condition.jobStatus": "FAILED",
            "spec.deletionStrategy.deletionRules[].condition.ttlSeconds": 600,
        },
    ),
    Scenario(
        "with a rule for failure",
        ray_job("sleep 600", deletionStrategy=_with_rule(), **_FAILS),
        {"spec.deletionStrategy.deletionRules[].condition.jobDeploymentStatus": "Failed"},
    ),
    Scenario(
        "that keeps its cluster after success",
        ray_job("sleep 1", deletionStrategy=_KEEP),
        {"spec.deletionStrategy.onSuccess.policy": "DeleteCluster"},
    ),
    Scenario(
        "that keeps its cluster after failure",
        ray_job("sleep 600", deletionStrategy=_KEEP, **_FAILS),
        {"spec.deletionStrategy.onFailure.policy": "DeleteCluster"},
    ),
    Scenario(
        "that is daily", ray_job("sleep 1", schedule="0 3 * * *"), {"spec.timeZone": "Asia/Tokyo"}
    ),
    Scenario(
        "whose ticks wait",
        ray_job("sleep 5", schedule="@every 4s", **on_cluster()),
        {"spec.concurrencyPolicy": "Replace", "spec.startingDeadlineSeconds": 1},
        before=[ray_cluster()],
    ),
    Scenario(
        "whose jobs succeed",
        _cron_job(1),
        {
            "spec.schedule": "@every 7s",
            "spec.suspend": True,
            "spec.successfulJobsHistoryLimit": 0,
            "spec.jobTemplate.anyField": 1,
            "spec.jobMetadata.labels": {"team": "a"},
            "spec.jobMetadata.annotations": {"team": "a"},
        },
        before=[ray_cluster()],
    ),
    Scenario("whose jobs fail", _cron_job(600, _FAILS), {"spec.failedJobsHistoryLimit": 0}),
    Scenario("that is daily", ray_cron_job("0 3 * * *"), {"spec.timeZone": "Asia/Tokyo"}),
    Scenario(
        "whose ticks wait",
        _cron_job(5, concurrencyPolicy="Forbid"),
        {"spec.concurrencyPolicy": "Allow", "spec.startingDeadlineSeconds": 1},
        before=[ray_cluster()],
    ),
]
