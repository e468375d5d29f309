import os
import re
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
import urllib3

from batchyard.local.addresses import NODE, NODE_NAME
from batchyard.local.state import running_kubeconfig
from tests.e2e.pods import Pods, ending, is_ready, processes_with, shell
from tests.support.waiting import eventually

BATCHYARD = Path(sys.executable).with_name("batchyard")


def batchyard(*arguments):
    return subprocess.run([BATCHYARD, *arguments], capture_output=True, text=True)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHYARD_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    for name in ("batchyard", "beat", "shared", "workers"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported from the wrong folder')")
    yield tmp_path / "home"
    batchyard("down")


def family(ancestor):
    """The /proc folders of a process and of all its descendants."""
    parents = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parents[process] = (process / "stat").read_text().rpartition(")")[2].split()[1]
    members = [Path(f"/proc/{ancestor}")]
    for member in members:
        members += [process for process, parent in parents.items() if parent == member.name]
    return members


def living(processes):
    found = []
    for process in processes:
        with suppress(OSError):
            if command := (process / "cmdline").read_bytes():  # A zombie has none.
                found.append(command)
    return found


def test_up_down_up_and_kill(home, cluster):
    first = batchyard("up", "--detach", "--capacity", "cpu=3,example.com/widget=2")
    assert first.returncode == 0, first.stderr
    assert "Images are ignored" in first.stderr
    assert f"export KUBECONFIG={running_kubeconfig()}" in first.stdout
    assert "already up" in batchyard("up").stdout

    flower = re.search(r"http://127.0.0.1:\d+", first.stdout)[0]
    password = (home / "run/flower-password").read_text().strip()
    signed_in = urllib3.make_headers(basic_auth=f"admin:{password}")
    assert urllib3.request("GET", flower).status == 401
    assert urllib3.request("GET", flower, headers=signed_in).status == 200

    pods = Pods(running_kubeconfig(), cluster.kubectl)
    assert pods.kube.get(NODE, None, NODE_NAME)["status"]["capacity"]["example.com/widget"] == "2"
    done = pods.start(shell("echo kept"))
    service = pods.start(shell("setsid sleep 600 & sleep 600"), restartPolicy="Always")
    pods.finish(done)
    pods.wait(service, is_ready)

    processes = family((home / "lock").read_text().strip())
    redis_password = (home / "run/redis.conf").read_text().split("requirepass ")[1].split()[0]
    logs = [path.read_bytes() for path in (home / "logs").iterdir()]
    visible = b"".join([first.stdout.encode(), *logs, *living(processes)])
    assert password.encode() not in visible
    assert redis_password.encode() not in visible

    assert batchyard("down").returncode == 0
    assert not living(processes[1:])
    assert running_kubeconfig() is None
    assert "No cluster is running" in batchyard("down").stdout

    with subprocess.Popen([BATCHYARD, "up"], stdout=subprocess.PIPE, text=True) as second:
        try:
            assert "The cluster is up" in second.stdout.readline()
            pods = Pods(running_kubeconfig(), cluster.kubectl)
            assert pods.logs(done) == "kept\n"
            assert "example.com/widget" not in str(pods.kube.get(NODE, None, NODE_NAME)["status"])
            pods.wait(service, lambda pod: pod["status"]["containerStatuses"][0]["restartCount"])
            processes = family(second.pid)
            assert any(b"sleep" in command for command in living(processes))
        finally:
            second.kill()
    # A dying process loses its command line before its files, and so the lock, are closed.
    eventually(lambda: not living(processes) and running_kubeconfig() is None)


def test_a_killed_node_takes_its_processes_along_and_is_restarted(cluster, pods):
    mark = uuid.uuid4().hex
    name = pods.start(shell(f"setsid sh -c 'sleep 600; : {mark}' & sleep 600"))
    pods.wait(name, is_ready)
    assert processes_with(mark)

    both = processes_with(f"batchyard.local.node\0{cluster.state.path}\0")
    (node,) = set(both) - set(processes_with("batchyard.local.guard"))
    os.kill(node, signal.SIGKILL)
    eventually(lambda: not processes_with(mark))
    assert ending(pods.finish(name))["reason"] == "ContainerStatusUnknown"
    cluster.components["node"].wait_until_ready()
    assert pods.output(shell("echo again")) == ["again"]


def test_a_failed_start_gives_one_line_and_leaves_the_folder_alone(home):
    home.mkdir()
    (home / "thesis.txt").touch()
    result = batchyard("up", "--detach")
    assert result.returncode == 1
    assert "set BATCHYARD_HOME to a new or empty folder" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert [path.name for path in home.iterdir()] == ["thesis.txt"]
