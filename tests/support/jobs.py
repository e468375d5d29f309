"""Builders for Volcano Jobs, so that a test mentions only what matters to it."""


def task(name="main", replicas=1, pod=None, **fields):
    container = {"name": "app", "image": "none", "command": ["true"]}
    spec = {"restartPolicy": "Never", "containers": [container]} | (pod or {})
    return {"name": name, "replicas": replicas, "template": {"spec": spec}} | fields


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
