"""`submit`, `get` and `delete`. The tests play the controller, by writing statuses."""

import json
import signal

import pytest

from batchyard.cli import delete
from batchyard.cli.selection import Selection
from batchyard.cli.wait import summaries
from batchyard.client.connection import Connection
from batchyard.client.job_kinds import Outcome
from batchyard.client.kinds import KINDS, Job
from shared.api.kueue.workload import WORKLOAD
from shared.api.ray.job import RAY_JOB
from shared.api.resources import CONFIG_MAP, CRD
from shared.api.volcano.job import JOB
from tests.support import jobs
from tests.support.cli import Cli
from tests.support.crds import delete_crd
from tests.support.ray import ray_job
from tests.support.team import Team
from tests.support.waiting import eventually


def job(name="train", **spec):
    return jobs.job(name=name, namespace=None, **spec)


def config_map(value):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "c"},
        "data": {"k": value},
    }


def enter(ns, phase, reason="Because", message="it did", name="train"):
    state = {"phase": phase, "reason": reason, "message": message}
    return ns.kube.patch(JOB, ns.get(JOB, name), {"status": {"state": state}}, "status")


def test_a_refused_object_does_not_stop_the_others(cli, ns):
    generated = job() | {"metadata": {"generateName": "run-", "finalizers": ["bare"]}}
    unknown = {"apiVersion": "example.com/v1", "kind": "Nope", "metadata": {"name": "x"}}
    elsewhere = jobs.job(name="elsewhere", namespace="default")
    objects = [job("big", minAvailable=9), job("typo", maxRetries=1), unknown, elsewhere]

    run = cli("submit", "-", stdin=[*objects, config_map("1"), generated])

    [created] = ns.kube.list(JOB, ns.name)
    ns.kube.patch(JOB, created, {"metadata": {"finalizers": None}})
    assert run.code == 1
    assert run.out == f"configmap/c created\nvcjob/{created['metadata']['name']} created\n"
    _, big, typo, nope, misplaced, warning = run.err.splitlines()
    assert big.startswith("error: stdin:1: ")
    assert "spec.minAvailable" in big
    assert 'unknown field "spec.maxRetries"' in typo
    assert "stdin:3: the cluster has no kind Nope in example.com/v1" in nope
    assert "its namespace is default" in misplaced
    assert warning.startswith("warning: stdin:6: metadata.finalizers")


def test_a_job_is_never_submitted_twice_but_what_comes_with_it_is_updated(cli, ns):
    assert cli("submit", "-", stdin=[config_map("1"), job()]).code == 0

    run = cli("submit", "-", stdin=[config_map("2"), config_map("2"), job()])

    assert (run.code, run.out) == (1, "configmap/c configured\nconfigmap/c unchanged\n")
    assert "vcjob/train already exists, so no new run was started" in run.err
    assert ns.get(CONFIG_MAP, "c")["data"] == {"k": "2"}


def test_nothing_is_sent_unless_every_file_can_be_read(cli, ns, tmp_path):
    (tmp_path / "bad.yaml").write_text("kind: A\nkind: B\n")

    run = cli("submit", "-", "bad.yaml", stdin=[job()])

    assert run.code == 1
    assert run.err.startswith("error: bad.yaml:2: the key 'kind' is already on line 1")
    assert ns.get(JOB, "train") is None


def test_a_kind_can_be_used_right_after_its_crd(cli, kube):
    schema = {"openAPIV3Schema": {"type": "object"}}
    crd = {
        "apiVersion": CRD.api_version,
        "kind": CRD.kind,
        "metadata": {"name": "mice.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"kind": "Mouse", "plural": "mice"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }
    mouse = {"apiVersion": "example.com/v1", "kind": "Mouse", "metadata": {"name": "m"}}

    run = cli("submit", "-", stdin=[crd, mouse])

    delete_crd(kube, "mice.example.com")
    assert (run.code, run.out.splitlines()[-1]) == (0, "mouse/m created")


@pytest.mark.parametrize(
    ("phase", "code"), [("Completed", 0), ("Failed", 3), ("Aborted", 4), (None, 5)]
)
def test_wait_exits_with_the_outcome_even_if_the_job_goes_at_once(cli, ns, phase, code):
    run = cli.start("submit", "--wait", "-", stdin=[job()]).wait_for("created")

    run.popen.send_signal(signal.SIGSTOP)
    last = enter(ns, "Running")
    ns.kube.delete(JOB, enter(ns, phase) if phase else last)
    ns.create(JOB, job())
    enter(ns, "Terminated")
    run.popen.send_signal(signal.SIGCONT)

    assert run.finish().code == code
    _, running, ended = (line.split()[2:] for line in run.out.splitlines())
    assert running == ["Running", "Because:", "it", "did"]
    assert ended[0] == (phase or "Deleted")


def test_submit_as_json_prints_the_job_as_it_ended_and_nothing_else(cli, ns):
    run = cli.start("submit", "--wait", "-o", "json", "-", stdin=[job()]).wait_for("created")

    ended = enter(ns, "Failed")

    assert (run.finish().code, json.loads(run.out)) == (3, ended)


def test_cluster_flags_may_come_before_the_command(plane, ns, tmp_path):
    ns.create(JOB, job())
    cli = Cli(tmp_path)

    assert "vcjob/train" in cli("-n", ns.name, "--kubeconfig", plane.kubeconfig, "get").out
    refused = cli("--context", "other", "down")
    assert (refused.code, "takes no --context" in refused.err) == (2, True)


def test_explain_needs_no_redis_and_shows_text_as_text(cli, ns, plane):
    ns.create(JOB, job())
    cli.environment["BATCHYARD_REDIS_URL"] = plane.redis_url

    plane.stop("redis")
    try:
        unseen = json.loads(cli("explain", "train", "-o", "json").out)["facts"]
        enter(ns, "Pending", message="[red]\x1b[2J")
        told = cli("explain", "train").out
    finally:
        plane.start("redis")

    assert [fact["topic"] for fact in unseen] == ["Job", "Status"]
    assert "`batchyard doctor` says why" in unseen[1]["text"]
    assert told.endswith("Status    [red]\\x1b[2J\n")


def test_queues_watch_prints_a_namespaces_queues_again_when_they_change(cli, ns):
    with Team(ns) as team:
        run = cli.start("queues", "--watch").wait_for("No ClusterQueue has a LocalQueue in")
        team.open(cpu=4)
        run.wait_for("0 in, 0 waiting")
        team.submit("first", cpu=3)
        run.wait_for("0 in, 1 waiting")
        assert run.out.splitlines()[-1].split()[-3:] == ["0/4", "-", "3"]
        ns.kube.delete(WORKLOAD, ns.get(WORKLOAD, "first"))
        eventually(lambda: "0 in, 0 waiting" in run.out.splitlines()[-1])


def test_waiting_misses_nothing_that_happened_before_it_began(ns):
    submitted = [Job(KINDS[0], ns.create(JOB, job(name))) for name in ("a", "b")]
    for name, phase in (("a", "Completed"), ("b", "Failed")):
        ns.kube.delete(JOB, enter(ns, phase, name=name))

    seen = summaries(Connection(ns.kube, None), submitted)

    outcomes = [(each.name, summary.outcome) for each, summary in seen]
    assert outcomes == [("a", Outcome.SUCCEEDED), ("b", Outcome.FAILED)]


def test_commands_outlast_an_outage_and_say_so_once(cli, ns, plane):
    waiting = cli.start("submit", "--wait", "-", stdin=[job(), job("other")])
    waiting.wait_for("other created")
    enter(ns, "Running")
    waiting.wait_for("Running")

    plane.stop("kube-apiserver")
    try:
        waiting.wait_for("retrying")
        refused = cli("get")
    finally:
        plane.start("kube-apiserver")
    enter(ns, "Failed")
    enter(ns, "Completed", name="other")

    assert waiting.finish().code == 3
    assert waiting.err.count("retrying") == 1
    assert refused.code == 1
    _, retrying, gave_up = refused.err.splitlines()
    assert "retrying" in retrying
    assert gave_up.startswith("error: cannot reach the API server at https://127.0.0.1:")


def test_get_shows_an_objects_text_as_text(cli, ns):
    ns.create(JOB, job())
    enter(ns, "Failed", message="[red]\x1b[2J\nvcjob/forged")

    heading, row = cli("get").out.splitlines()

    assert heading.split()[:5] == ["NAME", "PHASE", "PODS", "RETRIES", "AGE"]
    assert heading.split()[-2:] == ["REASON", "MESSAGE"]
    assert row.split()[:4] == ["vcjob/train", "Failed", "0/1", "0"]
    assert row.endswith(r"Because   [red]\x1b[2J\nvcjob/forged")
    assert json.loads(cli("get", "vj/train", "-o", "json").out) == ns.get(JOB, "train")
    assert f"\n{ns.name}   vcjob/train" in cli("get", "-A", "-n", "default").out
    assert r"there is no job \x1b[2J in" in cli("get", "\x1b[2J").err


def test_get_watch_prints_each_change(cli, ns):
    ns.create(JOB, job())
    run = cli.start("get", "--watch").wait_for("New")

    ns.kube.delete(JOB, enter(ns, "Running"))
    run.wait_for("Deleted").popen.send_signal(signal.SIGINT)

    assert run.finish().code == 130
    phases = [line.split()[1] for line in run.out.splitlines()]
    assert phases == ["PHASE", "New", "Running", "Deleted"]


def test_get_watch_lines_up_the_jobs_of_every_kind(cli, ns):
    ns.create(JOB, job("a-name-longer-than-the-heading"))
    ns.create(RAY_JOB, ray_job(name="a-name-that-is-longer-than-the-other"))

    run = cli.start("get", "--watch").wait_for("vcjob/").wait_for("rayjob/")

    heading, *rows = run.out.splitlines()
    assert [row.index("New") for row in rows] == [heading.index("PHASE")] * 2


def test_delete_goes_on_past_a_name_that_it_cannot_find(cli, ns):
    for name in ("a", "b", "kept"):
        ns.create(JOB, job(name))

    run = cli("delete", "a", "missing", "vcjob/b")

    assert (run.code, run.out) == (1, "vcjob/a deleted\nvcjob/b deleted\n")
    assert [each["metadata"]["name"] for each in ns.kube.list(JOB, ns.name)] == ["kept"]


def test_delete_spares_a_successor(ns, monkeypatch, capsys):
    first = ns.create(JOB, job())
    ns.kube.delete(JOB, first)
    successor = ns.create(JOB, job())
    monkeypatch.setattr(Selection, "find", lambda *_: [Job(KINDS[0], first)])

    delete.delete_jobs(Connection(ns.kube, None, ns.name), Selection(["train"]))

    assert capsys.readouterr().out == "vcjob/train was already gone\n"
    assert ns.get(JOB, "train") == successor


def test_the_embedded_cluster_is_used_unless_another_is_named(plane, tmp_path):
    cli = Cli(tmp_path, BATCHYARD_HOME=plane.kubeconfig.parent)
    named = Cli(tmp_path, BATCHYARD_HOME=plane.kubeconfig.parent, KUBECONFIG="absent")

    assert cli("install").err.startswith("Using the embedded cluster at https://127.0.0.1:")
    assert cli("get", "--kubeconfig", plane.kubeconfig).err.startswith("Using context ")
    assert "no cluster is configured" in cli("get", "--context", "other").err
    assert named("get").err == "error: the kubeconfig absent does not exist\n"
