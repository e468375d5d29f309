"""The copy of a kubeconfig that docker-compose.yml gives to its containers."""

import pytest
import yaml

from batchyard.compose import copy_kubeconfig
from shared.errors import Problem


def kubeconfig(server="https://127.0.0.1:6443", user=None, **cluster):
    return yaml.safe_dump(
        {
            "current-context": "dev",
            "contexts": [
                {"name": name, "context": {"cluster": name, "user": name}}
                for name in ("live", "dev")
            ],
            "clusters": [
                {"name": "live", "cluster": {"server": "https://live.example.com"}},
                {"name": "dev", "cluster": {"server": server} | cluster},
            ],
            "users": [
                {"name": "live", "user": {"token": "for-live"}},
                {"name": "dev", "user": user or {"token": "for-dev"}},
            ],
        }
    )


@pytest.fixture
def copy(tmp_path):
    def run(**files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        copy_kubeconfig(tmp_path / "given", tmp_path / "k3s", tmp_path / "copy")
        return (tmp_path / "copy").read_text()

    return run


def cluster_in(text):
    return yaml.safe_load(text)["clusters"][0]["cluster"]


def test_no_other_contexts_credentials_are_copied(copy):
    copied = copy(given=kubeconfig("https://dev.example.com"))

    assert "for-dev" in copied
    assert "live" not in copied
    assert cluster_in(copied) == {"server": "https://dev.example.com"}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]", "0.0.0.0"])
def test_loopback_becomes_dockers_host_and_the_certificate_keeps_its_name(copy, host):
    assert cluster_in(copy(given=kubeconfig(f"https://{host}:7443/prefix"))) == {
        "server": "https://host.docker.internal:7443/prefix",
        "tls-server-name": host.strip("[]"),
    }


def test_k3s_is_reached_by_its_services_name_and_a_given_certificate_name_stays(copy):
    named = {"tls-server-name": "kubernetes"}

    assert cluster_in(copy(k3s=kubeconfig(**named))) == {"server": "https://k3s:6443"} | named


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({}, "set KUBECONFIG_FILE in .env, or add --profile k3s"),
        ({"given": kubeconfig(), "k3s": kubeconfig()}, "unset the first, or remove the second"),
        ({"given": kubeconfig(user={"exec": {"command": "aws"}})}, "signs in with a plugin"),
        ({"given": kubeconfig(user={"client-key": "/a.key"})}, "--minify --flatten"),
        ({"given": kubeconfig(**{"certificate-authority": "ca.crt"})}, "--minify --flatten"),
        ({"given": ""}, "no usable current context"),
        ({"given": "token: for-dev: ["}, "no usable current context"),
        ({"given": kubeconfig("https://localhost:port")}, "no usable current context"),
    ],
)
def test_what_cannot_work_is_refused_with_advice(copy, files, advice):
    with pytest.raises(Problem, match=advice) as refusal:
        copy(**files)

    assert "for-dev" not in str(refusal.value)
