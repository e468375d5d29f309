import pytest
import redis
import urllib3

from batchyard.local.control_plane import ControlPlane
from shared.api.resources import CONFIG_MAP
from shared.errors import Problem, Unreachable
from shared.kube.client import Kube


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    # Too long for a socket's path, and awkward in a flag or a configuration file.
    folder = tmp_path_factory.mktemp("plane") / ("a state folder, é " + "x" * 110)
    with ControlPlane(folder) as plane:
        yield plane
    assert not plane.state.in_use()


def test_every_listener_needs_a_credential(plane):
    anonymous = urllib3.PoolManager(ca_certs=str(plane.authority.certificate))
    assert anonymous.request("GET", f"https://127.0.0.1:{plane.api_port}/version").status == 401
    with pytest.raises(redis.AuthenticationError):
        redis.Redis.from_url("redis://" + plane.redis_url.partition("@")[2]).ping()
    assert plane.kubeconfig.stat().st_mode & 0o077 == 0
    assert plane.state.run.stat().st_mode & 0o077 == 0


def test_components_come_back_where_they_were(plane):
    kube = Kube.connect(str(plane.kubeconfig))
    kube.create(CONFIG_MAP, {"metadata": {"namespace": "default", "name": "kept"}})
    redis.Redis.from_url(plane.redis_url).set("lost", 1)

    plane.stop("kube-apiserver")
    plane.stop("redis")
    with pytest.raises(Unreachable):
        kube.get(CONFIG_MAP, "default", "kept")

    plane.start("etcd", "kube-apiserver", "redis")
    assert kube.get(CONFIG_MAP, "default", "kept")
    assert redis.Redis.from_url(plane.redis_url).dbsize() == 0


def test_a_folder_holds_one_cluster_at_a_time(plane):
    with pytest.raises(Problem, match="already running"), ControlPlane(plane.state.path):
        pass
