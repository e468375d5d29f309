"""TorchX's own command line, through its Kubernetes scheduler."""

import subprocess

import pytest

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.api.volcano.job import JOB
from tests.support.queues import group
from tests.support.team import Team
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("namespaces")


class TorchX:
    def __init__(self, program, kubeconfig, namespace, home):
        self._program, self._namespace, self._home = program, namespace, home
        self._environment = {"KUBECONFIG": str(kubeconfig), "HOME": str(home)}

    def __call__(self, *arguments):
        command = [self._program, *arguments]
        result = subprocess.run(
            command, env=self._environment, cwd=self._home, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run(self, queue, *arguments):
        """Returns the handle. With no workspace, TorchX builds no image."""
        options = f"namespace={self._namespace},queue={queue}"
        return self("run", "-s", "kubernetes", "-cfg", options, "--workspace=", *arguments).strip()

    def wait_for(self, handle, text, times=1):
        def shown():
            status = self("status", handle)
            assert status.count(text) == times, status
            return True

        eventually(shown, seconds=180, every=1)


@pytest.fixture
def torchx(cluster, ns, installed, tmp_path):
    return TorchX(installed("torchx/bin/torchx"), cluster.kubeconfig, ns.name, tmp_path)


def test_a_job_is_followed_to_its_end(torchx):
    handle = torchx.run("default", "--wait", "utils.echo", "--msg", "hello", "--num_replicas", "2")

    torchx.wait_for(handle, "State: SUCCEEDED")
    torchx.wait_for(handle, "]:SUCCEEDED", times=2)
    assert "hello" in torchx("log", f"{handle}/echo/1")
    torchx("list", "-s", "kubernetes")


def test_64_replicas_are_admitted_as_one_gang_and_cancelled(torchx, ns):
    def make_room_for(replicas):
        # TorchX requests 100m less than each replica's limit, and none of its first 1024M.
        quota = group(**{team.name: {"cpu": f"{replicas * 900}m", "memory": "0"}})
        ns.kube.patch(CLUSTER_QUEUE, team.queue(), {"spec": {"resourceGroups": [quota]}})

    with Team(ns) as team:
        team.open(cpu=0)
        make_room_for(63)
        handle = torchx.run("main", "utils.sh", "--num_replicas", "64", "--", "sleep", "600")

        team.wait_for_queue("Ready", pendingWorkloads=1, admittedWorkloads=0)
        torchx.wait_for(handle, "State: PENDING")
        assert ns.pods() == {}

        make_room_for(64)
        torchx.wait_for(handle, "]:RUNNING", times=64)
        torchx.wait_for(handle, "State: RUNNING")
        [job], [workload] = (ns.kube.list(each, ns.name) for each in (JOB, WORKLOAD))
        assert len(job["spec"]["tasks"]) == 64
        assert [each["count"] for each in workload["spec"]["podSets"]] == [64]

        torchx("cancel", handle)
        team.wait_for_queue("Ready", admittedWorkloads=0)
        eventually(lambda: not ns.pods() and not ns.kube.list(JOB, ns.name))
