import uuid
from contextlib import closing

import pytest

from batchyard.local.cluster import why_plain
from tests.e2e.pods import Pods, bare_node, is_ready, processes_with, shell

# The limit belongs to the new user namespace, so the machine's own is untouched.
FORBID = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
WITHOUT_NAMESPACES = ["unshare", "--user", "--map-root-user", "sh", "-c", FORBID, "sh"]


@pytest.fixture(scope="module")
def plane(cluster, tmp_path_factory):
    wrapper = [] if cluster.why_plain else WITHOUT_NAMESPACES
    with bare_node(tmp_path_factory.mktemp("plain"), wrapper) as plane:
        assert why_plain(plane)
        yield plane


@pytest.fixture
def pods(plane):
    with closing(Pods(plane.kubeconfig, plane.kubectl)) as pods:
        yield pods


def test_a_simple_pod_runs_and_leaves_no_process(pods):
    mark = uuid.uuid4().hex
    script = f"setsid sh -c 'sleep 600; : {mark}' & echo $ADDRESS"
    address = {"name": "ADDRESS", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
    assert pods.output(shell(script, env=[address])) == ["127.0.0.1"]
    assert not processes_with(mark)


def test_probes_run_where_the_container_does(pods):
    probe = {"exec": {"command": ["test", "-e", "ready"]}, "periodSeconds": 1}
    assert pods.wait(pods.start(shell("touch ready; sleep 600", readinessProbe=probe)), is_ready)


def test_a_pod_that_needs_more_fails_with_the_reason(pods):
    container = shell("true", volumeMounts=[{"name": "data", "mountPath": "/data"}])
    status = pods.finish(pods.start(container, volumes=[{"name": "data"}]))["status"]
    assert (status["phase"], status["reason"]) == ("Failed", "NeedsNamespaces")
    assert "container main mounts volume data" in status["message"]
