"""Backfill, start estimates and `batchyard plan`, on the real API server."""

import json
import re

import pytest

from batchyard.cli.plan.applying import apply
from batchyard.cli.plan.showing import show_plan
from batchyard.cli.queues.explain import explain
from batchyard.cli.queues.snapshot import list_cluster, take_snapshot
from batchyard.cli.submit import preview, submit
from batchyard.client.connection import Connection
from batchyard.client.manifests.reading import Manifest
from shared.api.batch import BATCH_JOB
from shared.api.kueue.backfill import BACKFILL_ANNOTATION, BACKFILLED, DEADLINE_ANNOTATION
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.pods.serving import DEPLOYMENT, STATEFUL_SET
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.times import parse_time
from shared.api.volcano.job import JOB
from tests.support import queued_pods, queues
from tests.support.authors import author_of, queued
from tests.support.backfill import limit
from tests.support.jobs import cpus, job, task
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")


def sized(name, cpu, **spec):
    manifest = job(task(pod=cpus(cpu)), name=name, **spec)
    return manifest | {"metadata": {"name": name, "labels": {QUEUE_LABEL: "main"}}}


def workload_of(team, name):
    def found():
        everyone = team.kube.list(WORKLOAD, team.name)
        return next((w for w in everyone if f"job-{name}-" in w["metadata"]["name"]), None)

    return eventually(found)


def wait_for(team, name, **reasons):
    return team.wait_for(workload_of(team, name)["metadata"]["name"], **reasons)


def admitted_at(workload):
    return parse_time(queues.condition(workload, "Admitted")["lastTransitionTime"])


def manifests(*objects):
    return [Manifest(obj, f"plan.yaml:{line}") for line, obj in enumerate(objects, 1)]


def test_a_short_job_passes_a_long_one_does_not_and_the_large_one_starts_on_time(team, ns):
    annotations = {BACKFILL_ANNOTATION: "true"}
    team.kube.patch(CLUSTER_QUEUE, team.open(cpu=10), {"metadata": {"annotations": annotations}})
    ns.create(JOB, sized("first", 6, activeDeadlineSeconds=20))
    promised = admitted_at(wait_for(team, "first", Admitted="Admitted")) + 20
    for name, cpu, seconds in (("large", 8, None), ("long", 4, 3600), ("short", 4, 5)):
        ns.create(JOB, sized(name, cpu, **{"activeDeadlineSeconds": seconds} if seconds else {}))
        if name != "short":
            wait_for(team, name, QuotaReserved="WaitingForQuota")

    wait_for(team, "short", Admitted="Admitted", **{BACKFILLED: "EndsInTime"})
    facts = dict(explain(Connection(team.kube, None, team.name), "large"))
    assert parse_time(facts["Starts"].partition(", at ")[2]) == promised
    ns.wait_for_job("short", phase="Failed", reason="DeadlineExceeded")

    # The first job's controller has to end it before its quota is free.
    assert promised <= admitted_at(wait_for(team, "large", Admitted="Admitted")) < promised + 10
    assert "admission" not in workload_of(team, "long")["status"]


def test_get_says_when_a_job_starts_or_why_that_is_unknown(team, ns, cli):
    team.open(cpu=1)
    team.submit("running", **limit(7200))
    team.wait_for("running", Admitted="Admitted")
    for name in ("next", "other"):
        ns.create(JOB, sized(name, 1))
        wait_for(team, name, QuotaReserved="WaitingForQuota")

    heading, first, second = cli("get").out.splitlines()

    column = heading.index("STARTS")
    assert re.match(r"in (1h5\dm|2h) ", first[column:])
    assert second[column:].startswith("unknown")
    assert second.endswith(f"start unknown, because Job {ns.name}/next has no time limit")


def test_a_deadline_is_followed_and_replaces_no_workload(team, ns):
    team.open(cpu=2)
    ns.create(BATCH_JOB, queued(BATCH_JOB, activeDeadlineSeconds=600))
    before = wait_for(team, "train", Admitted="Admitted")

    team.kube.patch(BATCH_JOB, ns.get(BATCH_JOB, "train"), {"spec": {"activeDeadlineSeconds": 900}})

    def followed():
        found = workload_of(team, "train")
        return found["metadata"]["annotations"][DEADLINE_ANNOTATION] == "900" and found

    after = eventually(followed)
    assert (after["metadata"]["uid"], after["spec"]) == (before["metadata"]["uid"], before["spec"])
    assert "maximumExecutionTimeSeconds" not in after["spec"]
    ns.clear(BATCH_JOB)


def test_plan_says_who_is_preempted_and_writes_nothing(team, ns, cli):
    queue = team.open(cpu=4, preemption={"withinClusterQueue": "LowerPriority"})
    for name, priority in (("lesser", -1), ("equal", 0)):
        team.submit(name, cpu=2, priority=priority, **limit(3600))
        team.wait_for(name, Admitted="Admitted")
    team.wait_for_queue("Ready", admittedWorkloads=2)
    stored = team.kube.list(WORKLOAD, ns.name), team.queue()
    planned = [sized("a", 2, activeDeadlineSeconds=600), sized("b", 2), sized("huge", 5)]

    items = json.loads(cli("plan", "-", "-o", "json", stdin=planned).out)["items"]
    queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = 8
    table = cli("plan", "-", stdin=[*planned[:2], queue]).out

    assert [(each["job"].rpartition("/")[2], each["outcome"]) for each in items] == [
        ("a", "starts"),
        ("b", "waits"),
        ("huge", "blocked"),
        ("lesser", "preempted"),
    ]
    assert parse_time(items[1]["startsAt"]) - parse_time(items[0]["startsAt"]) == 600
    assert items[3]["preemptedBy"] == f"Job {ns.name}/a"
    assert [line.split()[4:6] for line in table.splitlines()[1:]] == [["starts", "now"]] * 2
    assert (team.kube.list(WORKLOAD, ns.name), team.queue()) == stored
    assert team.kube.list(JOB, ns.name) == []


def test_plan_asks_for_what_each_kind_then_asks_for(team, ns):
    team.open(cpu=0, memory=0)
    with_deadline = {"activeDeadlineSeconds": 60}
    ends = {"shutdownAfterJobFinishes": True, "backoffLimit": 1, "ttlSecondsAfterFinished": 5}
    planned = manifests(
        queued(JOB, "volcano", **with_deadline),
        queued(JOB, "elastic", minAvailable=1),
        queued(BATCH_JOB, "batch", **with_deadline),
        queued(
            RAY_JOB, "rayjob", submissionMode="K8sJobMode", suspend=True, **with_deadline, **ends
        ),
        queued(RAY_CLUSTER, "raycluster"),
        queued_pods.pod("alone", 3, **with_deadline),
        *(queued_pods.member(name, 3, cpu) for name, cpu in (("x", 1), ("y", 2), ("z", 1))),
        queued_pods.serving(DEPLOYMENT, 2),
        queued_pods.serving(STATEFUL_SET, 4, "db"),
    )
    connection = Connection(team.kube, None, ns.name)

    def asked(snapshot):
        found = []
        for entry in (e for e in snapshot.members.all() if e.name.startswith(ns.name)):
            pod_sets = snapshot.classes[entry.class_id].shape.pod_sets
            requests = snapshot.evaluation(entry.class_id).requests
            sets = [
                (s.count, s.min_count, r.resources) for s, r in zip(pod_sets, requests, strict=True)
            ]
            found.append((sorted(map(str, sets)), entry.time_limit or 0))
        return sorted(found)

    objects = preview(connection, planned).objects
    predicted = asked(apply(team.kube, list_cluster(team.kube), objects, 0).snapshot)
    submit(connection, planned)

    def made():
        assert asked(take_snapshot(team.kube)) == predicted
        return True

    eventually(made, every=0.3)
    assert sorted(seconds for _, seconds in predicted) == [0] * 6 + [60, 60, 60, 125]
    ns.clear(BATCH_JOB, DEPLOYMENT, STATEFUL_SET)


def test_plan_takes_what_the_person_may_not_apply_and_refuses_a_mistake(plane, team, capsys):
    queue = team.open(cpu=1)
    team.submit("waiting", cpu=2)
    team.wait_for("waiting", QuotaReserved="ExceedsMaxQuota")
    queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = 2
    author = Connection(author_of(plane), None, team.name)
    unchecked = preview(author, manifests(queue)).objects

    applied = apply(team.kube, list_cluster(team.kube), unchecked, 0).snapshot

    assert "the server has not checked this, as you may not apply it" in capsys.readouterr().err
    assert applied.config.queues[team.name].node.ceiling(f"{team.name}/cpu") == 2000
    assert not show_plan(author, manifests(sized("a", 1, minAvailabel=1)), as_json=False)
    assert "did you mean minAvailable?" in capsys.readouterr().err
