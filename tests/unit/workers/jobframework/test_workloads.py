from dataclasses import replace

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.annotations import PART_ANNOTATION
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.kueue.resource_flavor import ResourceFlavor
from shared.errors import Problem
from workers.jobframework.decide import Verb, grant, reclaimable, slots_to_ask_for, steps
from workers.jobframework.demand import Demand, Ending, slots
from workers.jobframework.patches import asking_for
from workers.jobframework.placement import place
from workers.jobframework.tickets import Ticket, workload_name


def template(cpu=1, name="app", **spec):
    container = {"name": name, "command": ["secret"], "resources": {"requests": {"cpu": cpu}}}
    return {"spec": {"containers": [container]} | spec}


def demand(count=2, held=0, **fields):
    wanted, held = slots("w", count), slots("w", held)
    return replace(Demand("q", {"w": template()}, wanted=wanted, held=held), **fields)


def ticket(wanted, *conditions, part=0, admitted=None, deleting=False, of=None):
    obj = asking_for(of or demand(), slots("w", wanted) if isinstance(wanted, int) else wanted)
    obj["metadata"] |= {"name": f"part-{part}", "finalizers": [IN_USE_FINALIZER]}
    obj["metadata"]["annotations"][PART_ANNOTATION] = str(part)
    if deleting:
        obj["metadata"]["deletionTimestamp"] = "now"
    common = {"status": "True", "reason": "Why", "message": "so", "lastTransitionTime": "t"}
    obj["status"] = {"conditions": [common | {"type": each} for each in conditions]}
    if "Admitted" in conditions:
        assignments = [
            {"name": each["name"], "count": admitted or each["count"], "flavors": {"cpu": "spot"}}
            for each in obj["spec"]["podSets"]
        ]
        obj["status"]["admission"] = {"clusterQueue": "cq", "podSetAssignments": assignments}
    return Ticket.read(obj)


def verbs(tickets, asked):
    return [(step.ticket.part, step.verb) for step in steps(tickets, asked)]


def test_tasks_of_one_shape_share_a_pod_set_that_holds_no_command():
    templates = {f"t{n}": template(name=f"c{n}") for n in range(64)} | {"big": template(8)}
    wanted = {(name, 0) for name in templates}

    spec = asking_for(Demand("q", templates), wanted)["spec"]

    assert [(each["name"], each["count"]) for each in spec["podSets"]] == [("t0", 64), ("big", 1)]
    assert "secret" not in str(spec)


def test_more_shapes_than_a_workload_holds_is_said_and_not_asked_for():
    templates = {f"t{n}": template(n) for n in range(1, 20)}
    asked = Demand("q", templates, wanted={(name, 0) for name in templates})

    assert slots_to_ask_for([], asked) == set()
    assert "more than 18" in grant([], asked).waiting


@pytest.mark.parametrize(
    ("first", "seats"),
    [
        (ticket(2), 0),
        (ticket(2, "Admitted"), 2),
        (ticket(2, "Admitted", admitted=1), 1),
        (ticket(2, "Admitted", "Evicted"), 0),
        (ticket(2, "Admitted", "Finished"), 0),
        (ticket(2, "Admitted", deleting=True), 0),
        (ticket(2, "Admitted", of=demand(queue="other")), 0),
        (ticket(2, "Admitted", of=demand(templates={"w": template(9)})), 0),
    ],
)
def test_only_a_live_admission_for_these_very_pods_seats_them(first, seats):
    assert grant([first], demand()).seats.keys() == slots("w", seats)


@pytest.mark.parametrize(
    ("first", "asked", "verb"),
    [
        (ticket(2, "Admitted", "Evicted"), demand(), Verb.VACATE),
        (ticket(2, "Admitted"), demand(0, ending=Ending(True, "")), Verb.FINISH),
        (ticket(2, "Admitted"), demand(0), Verb.DELETE),
        (ticket(2, "Admitted", deleting=True), demand(), Verb.LET_GO),
        (ticket(2, "Admitted"), demand(1), Verb.NARROW),
        (ticket(2, "Admitted"), demand(3, grows=False), Verb.DELETE),
    ],
)
def test_quota_is_given_back_only_when_its_pods_are_gone(first, asked, verb):
    assert verbs([first], replace(asked, held={("w", 1)})) == []
    (step,) = steps([first], asked)
    assert step.verb is verb
    assert (("w", 1) in step.frees) == (verb is not Verb.DELETE)


def test_a_waiting_workload_follows_the_job():
    assert verbs([ticket(2)], demand()) == []
    assert verbs([ticket(2)], demand(5)) == [(0, Verb.REWRITE)]
    assert slots_to_ask_for([ticket(2)], demand(5)) == set()


def test_added_pods_ask_on_their_own_and_wait_without_stopping_the_rest():
    first, added = ticket(2, "Admitted"), ticket({("w", 2)}, part=1)

    assert slots_to_ask_for([first], demand(3)) == {("w", 2)}
    assert grant([first, added], demand(3)).seats.keys() == slots("w", 2)
    assert verbs([first, added], demand(4)) == [(1, Verb.REWRITE)]
    assert verbs([first, added], demand(2)) == [(1, Verb.DELETE)]


def test_an_evicted_gang_queues_again_as_one():
    evicted, added = ticket(2, "Admitted", "Evicted"), ticket({("w", 2)}, "Admitted", part=1)

    assert grant([evicted, added], demand(3)).seats == {}
    assert verbs([evicted, added], demand(3)) == [(1, Verb.DELETE)]
    assert verbs([evicted], demand(3)) == [(0, Verb.VACATE)]


def test_pods_that_are_no_longer_stood_for_are_reported_as_reclaimable():
    narrowed = replace(ticket(3, "Admitted", admitted=2), division={"w": {("w", 0)}})

    assert reclaimable(narrowed) == {"w": 2}
    assert verbs([narrowed], demand(1)) == [(0, Verb.REPORT)]


def test_a_pod_gets_its_flavors_selector_and_tolerations():
    spec = {"nodeLabels": {"pool": "spot"}, "tolerations": [{"key": "spot", "operator": "Exists"}]}
    flavors = {"spot": ResourceFlavor.read({"metadata": {"name": "spot"}, "spec": spec})}
    workload = ticket(1, "Admitted").workload

    placed = place(template(nodeSelector={"zone": "a"}), workload, "w", flavors)

    assert placed["spec"]["nodeSelector"] == {"zone": "a", "pool": "spot"}
    assert placed["spec"]["tolerations"] == spec["tolerations"]
    assert placed["metadata"]["labels"]["kueue.x-k8s.io/cluster-queue-name"] == "cq"
    with pytest.raises(Problem, match="needs pool=spot"):
        place(template(nodeSelector={"pool": "own"}), workload, "w", flavors)


def test_a_workload_has_the_name_that_kueue_would_give_it():
    # printf 'Job\nbatch\ntrain\nuid' | sha1sum
    assert workload_name(BATCH_JOB, "train", "uid") == "job-train-68e82"
    assert workload_name(BATCH_JOB, "train", "uid", 1) != "job-train-68e82"
