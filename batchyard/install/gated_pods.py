"""Names the pods that wait for an admission which will not come once batchyard is gone.

Their gates stay, as jobs stay suspended: a backlog must not all start because of an uninstall.
"""

from collections.abc import Callable
from contextlib import suppress

from shared.api.events import name_some
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.objects import title
from shared.api.pods.metadata import ADMISSION_GATE, is_gated
from shared.api.pods.serving import TEMPLATE_PATHS, templates_of
from shared.api.resources import POD, Resource
from shared.kube.client import Kube
from shared.kube.errors import NotFound

_NAMED = 5


def report_gated_pods(kube: Kube, report: Callable[[str], None]) -> None:
    pending = kube.list(POD, labels=QUEUE_LABEL, fields="status.phase=Pending")
    if gated := [pod["metadata"] for pod in pending if is_gated(pod)]:
        patch = (
            f'{{"spec":{{"schedulingGates":[{{"name":"{ADMISSION_GATE}","$patch":"delete"}}]}}}}'
        )
        report(
            f"queued pods that stay gated: {len(gated)}. Delete them, or start each as in:"
            f" kubectl -n {gated[0]['namespace']} patch pod {gated[0]['name']} -p '{patch}'"
        )
    if names := [name for kind in TEMPLATE_PATHS for name in _with_gated_templates(kube, kind)]:
        report(
            f"the new pods of {name_some(names[:_NAMED], len(names))} will wait for ever: remove"
            f" the scheduling gate {ADMISSION_GATE} from their pod templates"
        )


def _with_gated_templates(kube: Kube, resource: Resource) -> list[str]:
    with suppress(NotFound):  # Its CRD is not installed.
        return [
            title(resource, obj)
            for obj in kube.list(resource, labels=QUEUE_LABEL)
            if any(map(is_gated, templates_of(resource, obj).values()))
        ]
    return []
