"""The RBAC rules that each process needs. The Helm chart grants them, and `doctor` checks them."""

from collections.abc import Iterator
from functools import partial

from batchyard.install.policies import policies_of
from shared.api.admission_policy import MUTATING_POLICY_VERSIONS
from shared.api.catalog import definitions_of
from shared.api.described.kinds import described_kinds
from shared.api.kueue.workload import WORKLOAD
from shared.api.rbac import CLUSTER, SERVED, Rule
from shared.api.registrations import REGISTRATIONS, Registration, enabled_in
from shared.api.resources import CRD, POD, SYSTEM_NAMESPACE
from shared.api.scope import Scope
from workers.registry import controller_of

# A server-side apply names its object, so `install` can have even `create` limited by name.
_for_install = partial(Rule, where=CLUSTER, process="install")


def rules_in(scope: Scope) -> list[Rule]:
    return [
        *common_rules(),
        *(rule for each in enabled_in(scope) for rule in rules_of(each, scope)),
    ]


def common_rules() -> Iterator[Rule]:
    """These are needed whichever controllers run."""
    yield Rule("create", "events", "tells users what happened")
    yield Rule("create", "events", "reports an object that it cannot read", process="watch")
    yield _for_install("create patch", "namespaces", "holds our records", name=SYSTEM_NAMESPACE)
    mutating_policies = "mutatingadmissionpolicies.admissionregistration.k8s.io"
    yield _for_install("list", mutating_policies, "finds out whether they are served")
    for controller in REGISTRATIONS:
        yield from _on_policies(controller, "get delete", f"removes it if {controller.name} is off")


def rules_of(controller: Registration, scope: Scope) -> Iterator[Rule]:
    """Those that it declares, and those that follow from its watches, CRDs and policies."""
    yield from controller.rules
    for kind in described_kinds(scope) if controller.serves_descriptions else ():
        yield Rule("get patch", kind.resource.name, "suspends and resumes those that are queued")
        yield Rule("delete", kind.resource.name, "afterDeactivatedByKueue")
        yield Rule("update", f"{kind.resource.name}/finalizers", "sets blockOwnerDeletion")
    for watch in controller_of(controller, scope).watches:
        resource = watch.resource
        # Reading the pods of namespaces that are not served is for an administrator to grant.
        everywhere = (watch.in_every_namespace and resource != POD) or not resource.namespaced
        # Others watch Workloads only while quota runs, and its rule covers every namespace.
        if resource != WORKLOAD or everywhere:
            why, where = f"the stream {watch.stream}", CLUSTER if everywhere else SERVED
            yield Rule("list watch", resource.name, why, where, process="watch")
    for name in (crd.resource.name for crd in definitions_of(controller)):
        yield Rule("get", CRD.name, "checks that it is ours", CLUSTER, name=name, process="watch")
        yield _for_install("get create patch", CRD.name, "installs it", name=name)
        yield _for_install("list", name, "waits until it is served")
    yield from _on_policies(controller, "create patch", "installs it")


def _on_policies(controller: Registration, verbs: str, why: str) -> Iterator[Rule]:
    for resource, obj in policies_of(controller, MUTATING_POLICY_VERSIONS[0], Scope()):
        yield _for_install(verbs, resource.name, why, name=obj["metadata"]["name"])
