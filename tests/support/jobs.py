"""Builders for Volcano Jobs, so that a test mentions only what matters to it."""

# A pod on a node is deleted gracefully: it stays until its kubelet, the test, removes it.
ON_A_NODE = {"nodeName": "node"}


def task(name="main", replicas=1, pod=None, **fields):
    container = {"name": "app", "image": "none", "command": ["true"]}
    spec = {"restartPolicy": "Never", "containers": [container]} | (pod or {})
    return {"name": name, "replicas": replicas, "template": {"spec": spec}} | fields


def script(text, **pod):
    """A task's `pod` that runs a shell script."""
    return {"containers": [{"name": "app", "image": "none", "command": ["sh", "-c", text]}], **pod}


def job(*tasks, name="train", namespace="default", **spec):
    return {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"tasks": list(tasks) or [task()]} | spec,
    }


def on(event, action, **fields):
    """A policy. A number stands for an exit code."""
    return {"exitCode" if isinstance(event, int) else "event": event, "action": action} | fields


def cpus(count, **more):
    """For a task's `pod`."""
    resources = {"requests": {"cpu": count} | more, "limits": more}
    return {
        "containers": [
            {"name": "app", "image": "none", "command": ["true"], "resources": resources}
        ]
    }


def cron_job(schedule, name="cron", **spec):
    manifest = job(name=name)
    spec = {"schedule": schedule, "jobTemplate": {"spec": manifest["spec"]}} | spec
    return manifest | {"kind": "CronJob", "spec": spec}
