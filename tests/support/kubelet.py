"""Pod statuses as a kubelet writes them, for tests that have no node."""

import time

from shared.api.times import format_time


def running(restarts=0):
    return {"phase": "Running", "containerStatuses": [_container({"running": {}}, restarts)]}


def ready(pod, address):
    names = (container["name"] for container in pod["spec"]["containers"])
    return {
        "phase": "Running",
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": [{"type": "Ready", "status": "True"}],
        "containerStatuses": [_container({"running": {}}) | {"name": name} for name in names],
    }


def exited(code, reason=None, at=None):
    ending = {
        "exitCode": code,
        "reason": reason or ("Error" if code else "Completed"),
        "finishedAt": format_time(at or time.time()),
    }
    return {
        "phase": "Failed" if code else "Succeeded",
        "containerStatuses": [_container({"terminated": ending})],
    }


def _container(state, restarts=0):
    return {
        "name": "app",
        "image": "none",
        "imageID": "",
        "ready": "running" in state,
        "restartCount": restarts,
        "state": state,
    }
