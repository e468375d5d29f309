"""`explain` and `queues` decide with the controller's own code and settings."""

from batchyard.cli.queues.overview import describe_queues, show_queues
from batchyard.cli.queues.snapshot import take_snapshot
from batchyard.cli.queues.waiting import why_it_waits
from tests.support.queues import cluster_queue, local_queue, workload
from tests.support.quota_world import world_of


def told(world, name):
    snapshot = take_snapshot(world.api.kube)
    return dict(why_it_waits(snapshot, snapshot.entries[world.get(name)["metadata"]["uid"]]))


def two_borrowers(**settings):
    """One cpu is left. The queue that already borrows has the older pending Workload."""
    quotas = {"greedy": 0, "modest": 0, "lender": 3}
    queues = [cluster_queue(name, cpu=cpu, cohortName="all") for name, cpu in quotas.items()]
    world = world_of(*queues, **settings).submit("running", "greedy", cpu=2).settle(2)
    world.add(workload("older", "greedy"))
    world.add(workload("younger", "modest"))
    return world


def test_explain_names_the_winner_by_age_without_fair_sharing():
    world = two_borrowers()

    assert told(world, "older")["Lacks"].endswith("and it is about to start")
    assert told(world, "younger")["Lacks"].endswith("but it goes to Workload default/older")
    assert "Share" not in told(world, "older")
    assert world.settle().having("Admitted") == ["older", "running"]


def test_explain_names_the_winner_by_share_with_fair_sharing():
    world = two_borrowers(fair_sharing=True)

    facts = told(world, "older")

    assert facts["Lacks"].endswith("but it goes to Workload default/younger")
    assert facts["Share"].startswith("its queue has 666, and lender has 0, modest has 0")
    assert world.settle().having("Admitted") == ["running", "younger"]


def test_queues_shows_shares_only_with_fair_sharing(capsys):
    plain, fair = (take_snapshot(two_borrowers(fair_sharing=on).api.kube) for on in (False, True))

    show_queues(fair, as_json=False)

    [cohort] = describe_queues(fair, None)
    assert [each["weightedShare"] for each in cohort["members"]] == [666, 0, 0]
    assert "weightedShare" not in describe_queues(plain, None)[0]
    heading, _, greedy, *_ = capsys.readouterr().out.splitlines()
    assert (heading.split()[-1], greedy.split()[-1]) == ("SHARE", "666")


def test_explain_names_the_victims_that_the_scheduler_will_choose():
    world = world_of(cluster_queue("q", cpu=2, preemption={"withinClusterQueue": "LowerPriority"}))
    world.submit("first", "q", owner="first").submit("second", "q", owner="second")
    world.add(workload("urgent", "q", priority=1))

    assert told(world, "urgent")["Preempts"] == "Job default/second"
    assert world.settle().having("Evicted") == ["second"]


def test_workloads_in_namespaces_that_are_not_served_are_in_nobodys_way():
    world = world_of(cluster_queue("q", cpu=1), namespaces=("default",)).settle(2)
    world.add(local_queue("q", namespace="other"))
    world.add(workload("unserved", "q", namespace="other", priority=1))
    world.add(workload("ours", "q"))

    assert told(world, "ours")["Place"] == "1 of 1 in ClusterQueue q"


def test_a_borrower_is_told_who_uses_the_quota_that_it_would_borrow():
    quotas = {"borrower": 0, "lender": 1}
    world = world_of(*(cluster_queue(name, cpu=n, cohortName="all") for name, n in quotas.items()))
    world.submit("running", "lender").submit("waiting", "borrower")

    assert (
        "default/running: 1 cpu (default), in the queue lender" in told(world, "waiting")["Held by"]
    )
