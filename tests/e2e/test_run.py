"""`batchyard run`, with real pods."""

import json
import signal
import subprocess

import pytest

from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import CONFIG_MAP, POD
from shared.api.volcano.job import JOB
from tests.support import queues
from tests.support.team import Team
from tests.support.waiting import eventually


@pytest.fixture
def team(ns):
    with Team(ns) as team:
        yield team
        ns.clear(JOB)


def shipped(ns):
    return [each for each in ns.kube.list(CONFIG_MAP, ns.name) if "binaryData" in each]


def test_the_words_and_variables_reach_the_container_as_typed(cli):
    words = ["$(TEXT)", "$$", "$$(TEXT)", "$", "", "a b", "--detach", "é\n'\""]
    script = "import json, os, sys; print(json.dumps([os.environ['TEXT'], *sys.argv[1:]])); exit(9)"

    run = cli("run", "-e", "TEXT=$(PYTHONUNBUFFERED) $$=", "python", "-c", script, *words)

    assert json.loads(run.out) == ["$(PYTHONUNBUFFERED) $$=", *words]
    assert run.code == 3
    assert "exited with code 9" in run.err.splitlines()[-1]


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize("through_kubectl", [False, True])
def test_a_folder_runs_in_the_job_and_goes_with_it(cli, ns, cluster, tmp_path, through_kubectl):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / ".gitignore").write_text("*.key\n")
    (folder / "secret.key").touch()
    (folder / "go.sh").write_text("#!/bin/sh\necho first\nls -A | xargs\n")
    (folder / "go.sh").chmod(0o755)
    arguments = ["--name", "go", "--workdir", folder, "--", "./go.sh"]

    if through_kubectl:
        kubectl = [cluster.kubectl, "--kubeconfig", cluster.kubeconfig, "apply", "-f", "-"]
        printed = cli("run", "--dry-run", *arguments).out
        assert not ns.get(JOB, "go")
        subprocess.run(kubectl, input=printed, text=True, check=True)
    else:
        assert cli("run", "--detach", *arguments).out == "vcjob/go\n"

    assert cli("wait", "go").code == 0
    assert cli("logs", "go", "--tail", "1").out == "[go-main-0/main] .gitignore go.sh\n"
    assert shipped(ns)
    cli("delete", "go")
    eventually(lambda: not shipped(ns))


@pytest.mark.parametrize(("array", "most_at_once"), [("0-19", 3), ("0-19%2", 2)])
def test_a_sweep_of_20_runs_as_quota_allows_and_names_its_two_bad_indexes(
    cli, team, array, most_at_once
):
    team.open(cpu=3)
    script = (
        'echo "index $BATCHYARD_ARRAY_INDEX"; case $BATCHYARD_ARRAY_INDEX in 0|17) exit 1; esac'
    )
    sweep = ["--queue", "main", "--cpu", "1", "--", "sh", "-c", script]
    since = team.ns.kube.transport.request("GET", JOB.path(team.name))["metadata"]

    run = cli("run", "--name", "sweep", "--array", array, *sweep)

    assert run.code == 3
    assert sorted(run.out.splitlines()) == sorted(f"[sweep-main-{i}] index {i}" for i in range(20))
    *_, ending, again = run.err.splitlines()
    assert "18 of 20 pods succeeded" in ending
    assert "failed indexes: 0, 17;" in ending
    assert again.endswith("again: --array 0,17")
    assert most_unfinished(team.ns, since["resourceVersion"]) == most_at_once


def most_unfinished(ns, version):
    """Replays the namespace's pods, until 20 have ended."""
    phases, most = {}, 0
    for events in ns.kube.watch(POD, version, ns.name, seconds=30):
        for pod in (each["object"] for each in events if each["type"] != "BOOKMARK"):
            phases[pod["metadata"]["name"]] = pod["status"]["phase"]
            ended = sum(phase in ("Succeeded", "Failed") for phase in phases.values())
            most = max(most, len(phases) - ended)
            if ended == 20:
                return most
    raise AssertionError(phases)


def test_chosen_indexes_run_again_and_each_has_its_own_time_limit_and_log(cli):
    script = "echo $BATCHYARD_ARRAY_INDEX; [ $BATCHYARD_ARRAY_INDEX = 17 ] || exec sleep 600"

    run = cli("run", "--name", "s", "--array", "3,17%1", "--time", "3s", "--", "sh", "-c", script)

    assert run.err.endswith("--array 3\n")
    assert cli("logs", "s", "--index", "17").out == "[s-main-1 index 17] 17\n"


def test_a_queued_run_says_why_it_waits_and_its_time_limit_ends_it(cli, team, ns):
    team.open(cpu=1)
    high = ns.kube.create(WORKLOAD_PRIORITY_CLASS, queues.priority_class(ns.name, 7))
    team.submit("holder")
    team.wait_for("holder", Admitted="Admitted")
    assert "there is no LocalQueue mian" in cli("run", "--queue", "mian", "true").err
    queued = ["--queue", "main", "--cpu", "1"]

    left = cli.start("run", "--name", "left", *queued, "true").wait_for("waiting for 1 cpu")
    left.popen.send_signal(signal.SIGINT)
    assert (left.finish().code, "vcjob/left runs on" in left.err) == (130, True)
    slow = cli.start(
        "run", "--name", "slow", *queued, "--priority", ns.name, "--time", "0:02", "sleep", "600"
    )
    slow.wait_for("waiting for 1 cpu")

    line = [row.split()[:5] for row in cli("queues", "main").out.splitlines()[1:]]
    assert line == [
        ["1", "Job", f"{ns.name}/slow", "main", "7"],
        ["2", "Job", f"{ns.name}/left", "main", "0"],
    ]
    assert cli("get", "slow").out.splitlines()[1].split()[5:8] == ["main", ns.name, "-"]
    ns.kube.delete(WORKLOAD, ns.get(WORKLOAD, "holder"))
    assert (slow.finish().code, "DeadlineExceeded" in slow.err) == (3, True)
    assert cli("wait", "left").code == 0
    ns.kube.delete(WORKLOAD_PRIORITY_CLASS, high)
