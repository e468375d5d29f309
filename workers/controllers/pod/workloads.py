"""A group has no object of its own, so its Workloads are named and owned in their own way."""

import re

from shared.api.kueue.annotations import JOB_KIND_LABEL
from shared.api.kueue.common import JOB_UID_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference
from shared.api.pods.groups import GroupKind
from shared.api.pods.metadata import GROUP_WORKLOAD_ANNOTATION, annotations_of, labels_of
from shared.api.resources import POD, Json
from workers.controllers.pod.group import Group
from workers.jobframework.job_workload import workload_name
from workers.jobframework.workloads import MayFree, WorkloadManager

_OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


class GroupWorkloads(WorkloadManager):
    group: Group
    """Set it before `sync`."""

    def delete_all(self, may_free: MayFree) -> None:
        """For a group of which the cache has no pod left."""
        for each in self.all:
            if not each.has_finalizer:  # It has finished, and may have no owner to go with.
                self._ctx.kube.delete(WORKLOAD, each.obj)
        self.release(may_free)

    def identity(self, part: int) -> Json:
        (name, uid), kind = self.group.id, self.group.id.kind
        if kind is not GroupKind.SINGLE and self.group.resource == POD:
            # No pod owns it, as it must outlive each of them.
            if not _OBJECT_NAME.fullmatch(name):
                name = workload_name(POD, "group", uid, part)
            elif part:
                name = workload_name(POD, name, uid, part)
            return {"name": name, "annotations": {GROUP_WORKLOAD_ANNOTATION: "true"}}
        resource, owner = self.group.resource, self.group.job["metadata"]
        reference = controller_reference(resource, owner["name"], owner["uid"])
        return {
            "name": workload_name(resource, name, owner["uid"], part),
            "ownerReferences": [reference | {"blockOwnerDeletion": False}],
        }

    def is_ours(self, workload: Json) -> bool:
        """One that Kueue made for the same pods is taken over."""
        labels, owners = labels_of(workload), workload["metadata"].get("ownerReferences", ())
        if JOB_KIND_LABEL in labels:
            return labels.get(JOB_UID_LABEL) == self.group.id.uid
        is_owned = any(each["uid"] == self.group.job["metadata"]["uid"] for each in owners)
        return is_owned or GROUP_WORKLOAD_ANNOTATION in annotations_of(workload)
