"""What a group of pods asks for, and which of its pods start and stop."""

from typing import NamedTuple
from unittest.mock import Mock

import pytest

from shared.api.kueue.annotations import JOB_KIND_LABEL
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.kueue.topology_annotations import POD_SET_REQUIRED
from shared.api.kueue.workload import WORKLOAD
from shared.api.pods.groups import GroupId, GroupKind, group_of
from shared.api.pods.metadata import (
    ADMISSION_GATE,
    CHARGE_ANNOTATION,
    FAST_ADMISSION_ANNOTATION,
    INDEX_LABEL_ANNOTATION,
    PARENT_ANNOTATION,
    RETRIABLE_ANNOTATION,
    SERVING_ANNOTATION,
    Charge,
)
from shared.api.pods.serving import (
    DEPLOYMENT,
    LWS_GROUP_INDEX_LABEL,
    LWS_NAME_LABEL,
    LWS_WORKER_INDEX_LABEL,
    STATEFUL_SET,
    pod_selector,
)
from shared.kube.errors import Conflict
from shared.store.keys import Key
from shared.store.leases import Members
from tests.support import queues
from tests.support.jobs import cpus
from tests.support.queued_pods import member, pod, serving
from workers.controllers.pod import decide
from workers.controllers.pod.controller import reconcile
from workers.controllers.pod.group import (
    leader_worker_group,
    members_of,
    plain_group,
    stateful_set_group,
)
from workers.controllers.pod.members import role_of, trim_pod
from workers.controllers.pod.observe import POD_WATCH, WORKLOAD_WATCH
from workers.controllers.pod.slots import assign
from workers.jobframework import patches
from workers.jobframework.decide import admitted_pods
from workers.jobframework.job_workload import JobWorkload
from workers.runtime.controller import Outdated

ONE, TWO = (role_of(pod("any", cpu)) for cpu in (1, 2))
LWS = "leaderworkerset.x-k8s.io/leaderworkerset"


def stored(manifest, *, slot=None, gated=None, phase="Pending", deleting=False):
    """A pod with a `slot` was started by us, under the Workload `first`."""
    metadata = manifest["metadata"]
    metadata |= {"namespace": "default", "uid": f"uid-{metadata['name']}", "resourceVersion": "1"}
    metadata["creationTimestamp"] = "2026-01-01T00:00:00Z"
    if deleting:
        metadata["deletionTimestamp"] = "2026-01-01T00:01:00Z"
    if slot:
        charge = Charge(pod=metadata["uid"], workload_uid="first", role=slot[0], index=slot[1])
        metadata["annotations"][CHARGE_ANNOTATION] = charge.model_dump_json(by_alias=True)
        manifest["spec"]["nodeSelector"] = {"pool": "spot"}
    if slot is None if gated is None else gated:
        manifest["spec"]["schedulingGates"] = [{"name": ADMISSION_GATE}]
    return trim_pod(manifest | {"status": {"phase": phase}})


class Turn(NamedTuple):
    group: object
    request: object
    plan: object

    @property
    def started(self):
        return {slot: each.name for slot, each in self.plan.start.items()}

    @property
    def stopped(self):
        return [each.name for each in self.plan.stop]

    def admitted(self, **conditions):
        """The Workload for this turn's request."""
        obj = patches.workload_fields(self.request, self.request.wanted)
        obj["metadata"] |= {"name": "first", "namespace": "default", "uid": "first"}
        counts = [{"name": s["name"], "count": s["count"]} for s in obj["spec"]["podSets"]]
        conditions = queues.with_conditions({}, Admitted=(True, "Admitted"), **conditions)
        admission = {"clusterQueue": "main", "podSetAssignments": counts}
        return JobWorkload.read(
            obj | {"status": {"admission": admission, "conditions": conditions}}
        )


def turn(pods, *workloads, make=plain_group, owner=None):
    id = GroupId(*pods[0]["group"])
    group = make(id, members_of(id, pods), *filter(None, [owner]))
    slots = assign(group.members, workloads, group.size)
    request = decide.quota_request(group, slots, workloads)
    plan = decide.plan(slots, workloads, request, admitted_pods(workloads, request))
    return Turn(group, request, plan)


def pair(**fields):
    return turn([stored(member(name, 2, **fields)) for name in "ab"])


def of_pair(name, index=None, **state):
    return stored(member(name, 2), slot=None if index is None else (ONE, index), **state)


def test_a_group_asks_for_nothing_until_it_is_whole():
    assert not turn([of_pair("a")]).request.wanted
    assert pair().request.wanted == {(ONE, 0), (ONE, 1)}


def test_with_fast_admission_the_first_pod_stands_for_all_and_a_larger_one_must_ask_again():
    fast = {FAST_ADMISSION_ANNOTATION: "true"}
    first = turn([stored(member("a", 3, annotations=fast))])
    assert first.request.wanted == {(ONE, 0), (ONE, 1), (ONE, 2)}

    pods = [
        stored(member("a", 3), slot=(ONE, 0)),
        stored(member("b", 3)),
        stored(member("c", 3, 2)),
    ]
    later = turn(pods, first.admitted())

    assert later.started == {(ONE, 1): "b"}
    assert later.request.wanted == {(ONE, 0), (ONE, 1), (TWO, 0)}


def test_a_supplied_role_hash_buys_nothing():
    claimed = {"kueue.x-k8s.io/role-hash": "same"}
    pods = [stored(member(name, 2, cpu, annotations=claimed)) for name, cpu in (("a", 1), ("b", 2))]

    assert turn(pods).request.wanted == {(ONE, 0), (TWO, 0)}


@pytest.mark.parametrize("manifest", [pod("a", 2), member("a", 1, 2)], ids=["single", "group"])
def test_a_gated_pod_that_was_resized_does_not_start_on_its_old_quota(manifest):
    before = turn([stored(manifest | {"spec": cpus(1)})])

    assert not turn([stored(manifest)], before.admitted()).started


def test_slots_follow_the_ranks_that_the_pods_name():
    pods = [
        stored(member(name, 2, labels={"rank": rank}, annotations={INDEX_LABEL_ANNOTATION: "rank"}))
        for name, rank in (("a", "1"), ("b", "0"))
    ]
    asked = turn(pods)

    assert turn(pods, asked.admitted()).started == {(ONE, 0): "b", (ONE, 1): "a"}
    assert asked.request.ranks[ONE].pod_index == "rank"


def test_a_replacement_waits_until_the_pod_that_it_replaces_has_gone():
    workload, replacement = pair().admitted(), of_pair("c")

    leaving = turn([of_pair("a", 0, deleting=True), of_pair("b", 1), replacement], workload)
    gone = turn([of_pair("b", 1), replacement], workload)

    assert (leaving.started, leaving.plan.excess) == ({}, [])
    assert gone.started == {(ONE, 0): "c"}


def test_a_pod_too_many_is_excess_also_after_another_has_succeeded():
    pods = [of_pair("a", 0, phase="Succeeded"), of_pair("b", 1), of_pair("c")]

    decided = turn(pods, pair().admitted())

    assert [each.name for each in decided.plan.excess] == ["c"]
    assert decided.request.wanted == {(ONE, 1)}


def context(group, pods, workload):
    workload.obj["metadata"] |= {"labels": {JOB_KIND_LABEL: "pods"}, "resourceVersion": "2"}
    cached = {POD_WATCH.stream: pods, WORKLOAD_WATCH.stream: [workload.obj]}
    ctx = Mock(key=Key("pods", "default", *group), memo={}, memory={}, member_counts={}, now=0)
    ctx.members = lambda watch: Members(cached[watch.stream], [])
    ctx.in_parallel = lambda call, items: list(map(call, items))
    return ctx


@pytest.mark.parametrize("cached", [[], ["a"]], ids=["all gone", "evicted, and one failed"])
@pytest.mark.parametrize(("phase", "is_freed"), [("Running", False), ("Failed", True)])
def test_quota_is_kept_for_a_pod_that_a_rolled_back_cache_lacks(cached, phase, is_freed):
    workload = pair().admitted(**{"Evicted": (True, "Preempted")} if cached else {})
    workload.obj["metadata"]["finalizers"] = [IN_USE_FINALIZER]
    pods = [of_pair(name, 0, phase="Failed") for name in cached]
    ctx, live = context(pair().group.id, pods, workload), member("c", 2)
    stored(live, slot=(ONE, 0))
    ctx.kube.list.return_value = [live | {"status": {"phase": phase}}]

    result = reconcile(ctx)

    writes_status = any("status" in call.args[2] for call in ctx.kube.patch.call_args_list)
    assert (ctx.kube.delete.called or writes_status) == is_freed
    assert (result.timer is None) == is_freed


def overtaken_turn(pods, workload):
    """The context of a turn whose first patch conflicts."""
    ctx = context(pods[0]["group"], pods, workload)
    ctx.kube.patch.side_effect = Conflict(409, "it has changed")
    with pytest.raises(Outdated):
        reconcile(ctx)
    return ctx


def test_a_replacement_starts_only_once_no_late_write_can_take_its_slot():
    ctx = overtaken_turn([of_pair("a", 0), of_pair("c")], pair().admitted())

    assert [call.args[0] for call in ctx.kube.patch.call_args_list] == [WORKLOAD]


def test_a_workload_is_not_deleted_for_pods_that_only_a_stale_cache_shows_as_gated():
    """Its second pod has succeeded since, so the Workload covers only the first."""
    shrunk = turn([stored(member("a", 1))]).admitted()

    ctx = overtaken_turn([of_pair("a"), of_pair("b")], shrunk)

    ctx.kube.delete.assert_not_called()


def test_an_eviction_stops_the_running_pods_and_spares_the_gated():
    evicted = pair().admitted(Evicted=(True, "Preempted"))

    decided = turn([of_pair("a", 0), of_pair("b")], evicted)

    assert (decided.stopped, decided.started) == (["a"], {})
    assert decided.request.held == {(ONE, 0)}
    assert decide.why_stopped([evicted])[0] == "WorkloadEvictedDueToPreempted"


def test_a_pod_that_exits_with_0_when_it_is_evicted_has_not_succeeded():
    pods = [of_pair(name, i, phase="Succeeded", deleting=True) for i, name in enumerate("ab")]

    request = turn(pods, pair().admitted(Evicted=(True, "Preempted"))).request

    assert (request.completion, len(request.wanted)) == (None, 2)


@pytest.mark.parametrize(
    ("phases", "annotations", "succeeded"),
    [
        (("Succeeded", "Succeeded"), {}, True),
        (("Succeeded", "Failed"), {}, None),
        (("Succeeded", "Failed"), {RETRIABLE_ANNOTATION: "false"}, False),
        (("Running", "Failed"), {RETRIABLE_ANNOTATION: "false"}, None),
        (("Succeeded", "Succeeded"), {SERVING_ANNOTATION: "true"}, None),
    ],
)
def test_when_a_group_has_finished(phases, annotations, succeeded):
    pods = [
        stored(member(f"p{i}", 2, annotations=annotations), slot=(ONE, i), phase=phase)
        for i, phase in enumerate(phases)
    ]

    completion = turn(pods, pair().admitted()).request.completion

    assert (completion and completion.succeeded) == succeeded


def test_a_running_pod_skips_the_queue_and_takes_no_gated_one_with_it():
    decided = turn([of_pair("a", gated=False), of_pair("b")])

    assert (decided.request.uncharged, decided.request.wanted) == (True, {(ONE, 0)})
    assert not decided.stopped


def test_two_pods_that_name_one_slot_are_both_charged():
    decided = turn([of_pair("a", 0), of_pair("b", 0)], pair().admitted())

    assert len(decided.request.held) == 2


@pytest.mark.parametrize(
    ("odd", "complaint"),
    [
        (member("b", 3), "is 3, and that of a is 2"),
        (member("b", 2, queue="other"), "is other, and that of a is main"),
        (member("b", 2, queue=""), "name a LocalQueue"),
        (member("b", "two"), "a positive number"),
    ],
)
def test_a_pod_that_disagrees_with_its_group_is_told_and_not_counted(odd, complaint):
    decided = turn([of_pair("a"), stored(odd)])

    ((refused, why),) = decided.group.refused
    assert refused.name == "b"
    assert complaint in why
    assert not decided.request.wanted


def test_a_template_has_the_role_of_its_pods():
    limits = {"containers": [{"name": "app", "resources": {"limits": {"cpu": "1000m"}}}]}
    default = {"key": "node.kubernetes.io/not-ready", "operator": "Exists"}

    assert role_of({"spec": limits}) == role_of(pod("a", tolerations=[default])) == ONE
    assert role_of(pod("a", nodeSelector={"pool": "spot"})) != ONE
    assert role_of(pod("a", annotations={POD_SET_REQUIRED: "rack"})) != ONE


def test_a_charge_that_was_copied_from_another_pod_means_nothing():
    charge = Charge(pod="uid-other", parent="Job/train").model_dump_json(by_alias=True)

    copied = stored(pod("a", annotations={CHARGE_ANNOTATION: charge}))

    assert GroupId(*copied["group"]) == ("a", "uid-a")


def test_nothing_of_a_pods_command_or_variables_is_cached():
    manifest = pod("a")
    manifest["spec"]["containers"][0]["env"] = [{"name": "TOKEN", "value": "hunter2"}]

    assert "hunter2" not in str(stored(manifest))


def of_stateful_set(name, cpu=1, **state):
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web", "uid": "web"}
    metadata = {"ownerReferences": [owner | {"controller": True}]}
    marks = {PARENT_ANNOTATION: "statefulset"}
    return stored(pod(name, cpu, annotations=marks, metadata=metadata), **state)


def stateful_set(replicas):
    owner = serving(STATEFUL_SET, replicas)
    owner["spec"]["template"]["metadata"]["annotations"] = {PARENT_ANNOTATION: "statefulset"}
    return {"make": stateful_set_group, "owner": owner}


def test_a_stateful_sets_new_revision_gives_up_the_old_slot_and_stops_no_other_pod():
    workload = turn([of_stateful_set("web-0")], **stateful_set(2)).admitted()
    pods = [of_stateful_set("web-0", slot=(ONE, 0)), of_stateful_set("web-1", 2)]

    decided = turn(pods, workload, **stateful_set(2))

    assert decided.request.wanted == {(ONE, 0), (TWO, 0)}
    assert (decided.started, decided.stopped) == ({}, [])


def test_a_leader_asks_for_the_workers_that_do_not_exist_yet():
    marked = {"metadata": {"annotations": {PARENT_ANNOTATION: LWS}}}
    templates = {
        "leaderTemplate": marked | {"spec": cpus(1)},
        "workerTemplate": marked | {"spec": cpus(2)},
    }
    owner = {
        "metadata": {},
        "spec": {"replicas": 2, "leaderWorkerTemplate": templates | {"size": 3}},
    }

    def of_group(index, cpu, **state):
        labels = {LWS_NAME_LABEL: "llm", LWS_GROUP_INDEX_LABEL: "1", LWS_WORKER_INDEX_LABEL: index}
        return stored(pod(index, cpu, labels=labels, annotations={PARENT_ANNOTATION: LWS}), **state)

    first = turn([of_group("0", 1)], make=leader_worker_group, owner=owner)
    pods = [of_group("0", 1, slot=(ONE, 0)), of_group("1", 2), of_group("2", 2)]
    later = turn(pods, first.admitted(), make=leader_worker_group, owner=owner)

    assert first.request.wanted == {(ONE, 0), (TWO, 0), (TWO, 1)}
    assert later.started == {(TWO, 0): "1", (TWO, 1): "2"}
    assert (first.group.id.name, first.group.id.kind) == ("llm-1", GroupKind.LEADER_WORKER_SET)


def test_a_charged_pod_stays_in_its_group_when_its_labels_change():
    charge = Charge(pod="uid", group="ring", group_uid="group.1").model_dump_json(by_alias=True)
    moved = member("a", 2, group="other", annotations={CHARGE_ANNOTATION: charge})
    moved["metadata"]["uid"] = "uid"

    assert group_of(moved) == ("ring", "group.1")


def test_a_selector_with_expressions_is_written_as_kubectl_takes_it():
    expressions = [
        {"key": "tier", "operator": "NotIn", "values": ["a", "b"]},
        {"key": "canary", "operator": "DoesNotExist"},
    ]
    deployment = serving(DEPLOYMENT, 1)
    deployment["spec"]["selector"]["matchExpressions"] = expressions

    assert pod_selector(DEPLOYMENT, deployment) == "app=web,tier notin (a,b),!canary"
