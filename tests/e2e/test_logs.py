"""`batchyard logs`, on real pods."""

import pytest

from batchyard.demo.scenario import DemoContext
from shared.api.volcano.job import JOB
from tests.support.jobs import job, on, script, task


def test_logs_come_from_every_pod_or_from_one_task(cli, ns):
    setup = {"name": "setup", "image": "none", "command": ["echo", "ready"]}
    noisy = script(r"printf '\033[31mred\033[0m\033[2J\n1%%\r2%%'", initContainers=[setup])
    ns.create(JOB, job(task("a", pod=noisy), task("b", 2, pod=script("echo hi"))))
    ns.wait_for_job(phase="Completed")

    assert cli("logs", "train").out.splitlines() == [
        "[train-a-0/setup] ready",
        r"[train-a-0/app] red\x1b[2J",
        "[train-a-0/app] 1%",
        "[train-a-0/app] 2%",
        "[train-b-0] hi",
        "[train-b-1] hi",
    ]
    followed = cli("logs", "train", "--follow", "--task", "b")
    assert sorted(followed.out.splitlines()) == ["[train-b-0] hi", "[train-b-1] hi"]
    assert "has no task c: it has a, b" in cli("logs", "train", "--task", "c").err


@pytest.mark.parametrize("restart_policy", ["Never", "OnFailure"])
def test_follow_shows_each_line_once_across_a_restart(cli, cluster, ns, tmp_path, restart_policy):
    text = """
        if [ -e failed ]; then echo second; exit 0; fi
        echo first; until [ -e fail ]; do sleep 0.05; done; touch failed; echo failing; exit 1
    """
    pod = script(text, restartPolicy=restart_policy)
    DemoContext(None, tmp_path, not cluster.why_plain).share_folder(pod)
    ns.create(JOB, job(task(pod=pod), policies=[on("PodFailed", "RestartJob")]))
    run = cli.start("logs", "-f", "train").wait_for("first")

    (tmp_path / "fail").touch()

    assert run.finish().code == 0
    assert [line.split()[1] for line in run.out.splitlines()] == ["first", "failing", "second"]
