"""`batchyard replay`, on traces that are small enough to work out on paper."""

import json
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from batchyard.cli.app import app
from tests.support.queues import cluster_queue, flavor

# On 10 processors. The second job waits for the first, and the last two would fit beside that.
TRACE = "submit,runtime,processors\n0,100,6\n1,50,8\n2,90,4\n3,200,4\n"


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, trace=TRACE, queues=()):
        (tmp_path / "jobs.csv").write_text(trace)
        if queues:
            (tmp_path / "q.json").write_text("\n".join(map(json.dumps, [flavor(), *queues])))
            arguments += ("--queues", "q.json")
        return CliRunner().invoke(app, ["replay", "jobs.csv", *arguments])

    return run


def figures(result):
    found = json.loads(result.stdout)
    return found["meanWaitSeconds"], found["longestWaitSeconds"], found["utilization"]


@pytest.mark.parametrize(
    ("policy", "waits", "end"),
    [
        ("strict", [0, 99, 148, 147], 350),
        ("best-effort", [0, 291, 0, 89], 342),
        ("backfill", [0, 99, 0, 147], 350),
    ],
)
def test_each_policy(replay, policy, waits, end):
    result = replay("--capacity", "10", "--policy", policy, "-o", "json")

    assert figures(result) == (sum(waits) / 4, max(waits), round(2160 / (10 * end), 4))


def test_a_job_is_judged_by_its_requested_time_and_ended_by_it(replay):
    trace = "submit,runtime,limit,gpus\n0,500,100,6\n1,50,,8\n2,10,200,4\n"

    result = replay("--capacity", "10", "--policy", "backfill", "-o", "json", trace=trace)

    assert figures(result)[1] == 148
    assert "1 of the jobs ran for longer than they requested" in result.stderr


def test_it_compares_all_policies_and_draws_them(replay, tmp_path):
    result = replay("--capacity", "10", "--plot", "a<b.svg")

    assert [line.split() for line in result.stdout.splitlines()[1:]] == [
        ["strict", "4", "1m38s", "2m28s", "61.7%", "0"],
        ["best-effort", "4", "1m35s", "4m51s", "63.2%", "0"],
        ["backfill", "4", "1m2s", "2m27s", "61.7%", "0"],
    ]
    assert "4/4" in result.stderr
    words = "".join(ElementTree.parse(tmp_path / "a<b.svg").getroot().itertext())
    assert "best-effort: 63.2% used, mean wait 1m35s, longest 4m51s" in words


def test_a_job_that_can_never_fit_is_named(replay):
    result = replay("--capacity", "7", "--policy", "backfill", "--plot", "a.svg", "-o", "json")

    assert json.loads(result.stdout)["neverStarted"] == 1
    assert "the first is on line 3: it needs 8 cpu" in result.stderr


def test_manifests_bring_their_cohorts_and_preemption(replay):
    reclaims = {"cohortName": "all", "preemption": {"reclaimWithinCohort": "Any"}}
    queues = [cluster_queue(name, cpu=5, **reclaims) for name in "ab"]
    trace = "submit,runtime,cpus,queue\n0,100,10,a\n40,10,5,b\n"

    found = json.loads(replay("-o", "json", trace=trace, queues=queues).stdout)

    assert (found["preemptions"], found["utilization"]) == (1, round(1450 / 1500, 4))
    assert [each["meanWaitSeconds"] for each in found["queues"]] == [10, 0]


def test_a_policy_replaces_that_of_the_manifests(replay):
    queues = [cluster_queue("q", cpu=10, queueingStrategy="StrictFIFO")]

    assert figures(replay("-o", "json", queues=queues))[1] == 148
    assert figures(replay("-o", "json", "--policy", "best-effort", queues=queues))[1] == 291


@pytest.mark.parametrize(
    ("queues", "message"),
    [
        ([cluster_queue(name, cpu=5) for name in "ab"], "jobs.csv:2: this job names no queue"),
        ([cluster_queue("q", cpu=5, cohortname="x")], 'q.json:2: unknown field "spec.cohortname"'),
        ([cluster_queue("q", cpu="many")], "q.json: ClusterQueue q: 'many' is not a quantity"),
        ([flavor("other")], "there is no ClusterQueue in q.json"),
    ],
)
def test_mistakes_in_manifests_are_named(replay, queues, message):
    assert message in str(replay(queues=queues).exception)


@pytest.mark.parametrize(
    "arguments", ["", "--capacity 0", "--capacity 1 --queues q", "--capacity 1 --plot jobs.csv"]
)
def test_wrong_options_are_refused_before_any_work(replay, arguments):
    assert replay(*arguments.split()).exit_code == 2
