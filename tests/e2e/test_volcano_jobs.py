"""What of a Volcano Job only real pods can show."""

import pytest

from batchyard.demo.scenario import DemoContext
from shared.api.resources import POD, VOLUME_CLAIM
from shared.api.volcano.job import JOB
from tests.support.jobs import job, on, script, task
from tests.support.waiting import eventually

ONE_GIB = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def lines(cli, *flags):
    return [line.partition("] ")[2] for line in cli("logs", "train", *flags).out.splitlines()]


@pytest.mark.usefixtures("namespaces")
def test_a_restart_keeps_the_volume_and_the_end_of_the_failed_pods_log(cli, cluster, ns):
    pod = script("cat /data/checkpoint 2>&- || { echo saved > /data/checkpoint; seq 100; exit 7; }")
    volumes = [{"mountPath": "/data", "volumeClaim": ONE_GIB}]
    created = ns.create(JOB, job(task(pod=pod), volumes=volumes, policies=[on(7, "RestartJob")]))

    ns.wait_for_job(phase="Completed", retryCount=1)
    assert lines(cli) == ["saved"]
    [heading, *kept] = ns.events("FailedPodLog")[0].splitlines()
    assert heading == "the log of container app in pod train-main-0 ended:"
    assert kept == [str(number) for number in range(81, 101)]

    [claim] = ns.kube.list(VOLUME_CLAIM, ns.name)
    folder = cluster.state.volumes / claim["spec"]["volumeName"]
    assert (folder / "checkpoint").exists()
    ns.kube.delete(JOB, created)
    eventually(lambda: not folder.exists())


@pytest.mark.usefixtures("namespaces")
def test_the_files_of_svc_and_ssh_are_in_the_pod(cli, ns):
    text = """
        for file in /etc/volcano/*; do echo "$file:" $(cat $file); done
        echo "$VC_THE_REST_NUM at $VC_THE_REST_HOSTS, from $(hostname)"
        cd /root/.ssh; stat -Lc '%a %n' *; cmp id_rsa.pub authorized_keys; head -1 id_rsa
        grep -A2 'Host train-the-rest-1' config
        until getent hosts train-first-0.train > /dev/null; do sleep 0.1; done
    """
    plugins = {"svc": [], "ssh": ["--ssh-port=2222"]}
    ns.create(JOB, job(task("first", pod=script(text)), task("the-rest", 2), plugins=plugins))

    ns.wait_for_job(phase="Completed")
    assert lines(cli, "--task", "first") == [
        "/etc/volcano/VC_FIRST_HOSTS: train-first-0.train",
        "/etc/volcano/VC_FIRST_NUM: 1",
        "/etc/volcano/VC_THE_REST_HOSTS: train-the-rest-0.train,train-the-rest-1.train",
        "/etc/volcano/VC_THE_REST_NUM: 2",
        "/etc/volcano/first.host: train-first-0.train",
        "/etc/volcano/the_rest.host: train-the-rest-0.train train-the-rest-1.train",
        "2 at train-the-rest-0.train,train-the-rest-1.train, from train-first-0",
        "600 authorized_keys",
        "600 config",
        "600 id_rsa",
        "600 id_rsa.pub",
        "-----BEGIN RSA PRIVATE KEY-----",
        "Host train-the-rest-1",
        "  HostName train-the-rest-1.train",
        "  Port 2222",
    ]


def test_a_stage_starts_only_when_the_one_before_has_completed(cluster, ns, tmp_path):
    first = script("until [ -e go ]; do sleep 0.05; done")
    DemoContext(None, tmp_path, not cluster.why_plain).share_folder(first)
    tasks = [
        task("first", pod=first),
        task("beside", dependsOn={"name": ["first"]}),
        task("after", dependsOn={"name": ["first"], "waitFor": "Completed"}),
    ]
    ns.create(JOB, job(*tasks))

    ns.wait_for_job(phase="Running", running=1, succeeded=1)
    assert sorted(ns.pods()) == ["train-beside-0", "train-first-0"]

    (tmp_path / "go").touch()
    ns.wait_for_job(phase="Completed", succeeded=3)


def test_an_eviction_restarts_the_gang_and_spends_no_retry(ns):
    workers = task(replicas=2, pod=script("exec sleep 600"))
    ns.create(JOB, job(workers, maxRetry=1, policies=[on("PodFailed", "RestartJob")]))
    ns.wait_for_job(phase="Running", running=2)
    before = ns.pods()

    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "train-main-1"}}
    ns.kube.transport.request("POST", POD.path(ns.name, "train-main-1") + "/eviction", eviction)

    for name, pod in before.items():
        ns.wait_for_pod(name, other_than=pod)
    ns.wait_for_job(phase="Running", running=2, version=1, retryCount=0)
    assert ns.events("ExecuteAction") == [
        "RestartJob, because pod train-main-1 was evicted or deleted;"
        " a node was drained or lost, so no retry is spent"
    ]
