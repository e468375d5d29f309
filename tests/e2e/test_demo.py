import os
import signal
from pathlib import Path

import pytest

from batchyard.client.connection import Connection
from batchyard.demo import restart
from batchyard.demo.scenario import DemoContext, load
from shared.api.volcano.job import JOB
from shared.errors import Problem
from shared.kube.client import Kube
from tests.support.cli import Cli
from tests.support.namespace import Namespace


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def processes_started_with(scratch):
    def mentions(process):
        try:
            started_with = (process / "cmdline").read_bytes() + (process / "environ").read_bytes()
        except OSError:
            return False
        return os.fsencode(scratch) in started_with

    return [process.name for process in Path("/proc").glob("[0-9]*") if mentions(process)]


def test_the_demo_shows_both_attempts_and_leaves_nothing(tmp_path, scratch):
    with Cli(tmp_path, TMPDIR=scratch) as cli:
        run = cli("demo")

    assert (run.code, run.err) == (0, ""), run.out
    for shown in ("[sum-worker-1] crashing", "Restarting", "attempt 2", "5050", "Completed"):
        assert shown in run.out
    assert "Held by   Job default/first" in run.out
    assert "and then the queue went" in run.out
    assert "the whole gang landed in it" in run.out
    assert "ok  The second run reused" in run.out or "Skipped: Ray" in run.out
    assert not list(scratch.iterdir())
    assert not (tmp_path / ".local").exists()
    assert not processes_started_with(scratch)


def test_ctrl_c_leaves_nothing(tmp_path, scratch):
    with Cli(tmp_path, TMPDIR=scratch) as cli:
        run = cli.start("demo").wait_for("attempt 1", seconds=180)
        assert processes_started_with(scratch)
        os.killpg(run.popen.pid, signal.SIGINT)

        assert (run.finish().code, run.err) == (130, "")
    assert not list(scratch.iterdir())
    assert not processes_started_with(scratch)


def test_the_scenario_fails_if_the_job_is_not_restarted(cluster, tmp_path, monkeypatch):
    [manifest] = load("restart.yaml")
    manifest.obj["spec"]["policies"][0]["action"] = "TerminateJob"
    monkeypatch.setattr(restart, "load", lambda _: [manifest])
    ns = Namespace(Kube.connect(str(cluster.kubeconfig)))
    connection = Connection(ns.kube, str(cluster.kubeconfig), ns.name)

    with pytest.raises(Problem, match="it is not so: The first attempt failed"):
        restart.run(DemoContext(connection, tmp_path, not cluster.why_plain))

    connection.close()
    ns.clear(JOB)
