"""The objects of a Queue's key. The key has no uid, since jobs may name a Queue not yet created."""

import re

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import pick
from shared.api.resources import Json
from shared.api.unserved_metadata import VOLCANO_PREFIXES
from shared.api.volcano.command import COMMAND, trim_command
from shared.api.volcano.queue import QUEUE, VOLCANO_QUEUE_LABEL
from shared.store.keys import Key
from workers.controllers.volcano_queue.pod_groups import pod_group_fields
from workers.runtime.controller import Watch
from workers.runtime.objects import trim_object

NAME = "volcano-queues"

_RESOURCE_NAME = re.compile(
    r"((?=[^/]{1,253}/)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?"
    r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
)
_IDENTITY = ("name", "namespace", "uid", "deletionTimestamp")


def _trim_queue(queue: Json) -> Json:
    return trim_object(queue, VOLCANO_PREFIXES) | {"queue": queue["metadata"]["name"]}


def _trim_labelled(obj: Json) -> Json:
    metadata = obj["metadata"]
    identity = pick(metadata, *_IDENTITY, "ownerReferences")
    return {"metadata": identity, "queue": metadata["labels"][VOLCANO_QUEUE_LABEL]}


def _trim_cluster_queue(obj: Json) -> Json:
    return _trim_labelled(obj) | pick(obj, "spec", "status")


def _trim_workload(workload: Json) -> Json:
    """Only a Workload that waits needs anything of its Queue."""
    trimmed, status = _trim_labelled(workload), workload.get("status", {})
    requests = (
        name for each in status.get("resourceRequests", ()) for name in each.get("resources", ())
    )
    if "admission" in status:
        trimmed["queue"] = ""
    # A ClusterQueue that listed a malformed name would be refused, which would affect every job.
    names = sorted(filter(_RESOURCE_NAME.fullmatch, set(requests)))
    return trimmed | {"requests": names, "podGroup": pod_group_fields(workload)}


def _keys(obj: Json) -> list[Key]:
    """A Workload also has a key of its own, for its PodGroup. Only such a key has a namespace."""
    keys = [Key(NAME, name=obj["queue"])] if obj["queue"] else []
    if "podGroup" in obj:
        keys.append(Key(NAME, obj["metadata"]["namespace"], obj["metadata"]["name"]))
    return keys


def _keys_of_command(command: Json) -> list[Key]:
    target = command.get("target", {})
    is_queue = (target.get("apiVersion"), target.get("kind")) == (QUEUE.api_version, QUEUE.kind)
    return [Key(NAME, name=target["name"])] if is_queue else []


COMMANDS = Watch(f"{NAME}/commands", COMMAND, trim_command, _keys_of_command)
QUEUES = Watch(f"{NAME}/queues", QUEUE, _trim_queue, _keys)
CLUSTER_QUEUES, LOCAL_QUEUES, WORKLOADS = (
    Watch(f"{NAME}/{resource.plural}", resource, trim, _keys, labels=VOLCANO_QUEUE_LABEL)
    for resource, trim in (
        (CLUSTER_QUEUE, _trim_cluster_queue),
        (LOCAL_QUEUE, _trim_labelled),
        (WORKLOAD, _trim_workload),
    )
)
