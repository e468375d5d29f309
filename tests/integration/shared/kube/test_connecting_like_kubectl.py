"""The real kubectl is given the same kubeconfigs and variables, and must connect the same way."""

import json
import os
import pty
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from batchyard.client.connection import choose
from shared.api.resources import POD
from shared.errors import Problem, Unreachable
from shared.kube import kubeconfig as kubeconfig_module
from shared.kube.client import Kube
from tests.support import recording_servers as servers
from tests.support.kubeconfigs import REFUSED, USUAL, V1, config, plugin

B = config(name="b")
FILES = {
    "the first current-context wins": ([config(), B], {}),
    "in either order": ([B, config()], {"server": "b"}),
    "an empty current-context is unset": ([config(current=False), B], {"server": "b"}),
    "a file may only choose": (["current-context: b", config(), B], {"server": "b"}),
    "empty and missing files are skipped": (["", None, "# no\n", "users: null", config()], {}),
    "the first entry of a name wins whole": (
        [config(), config({"server": "https://127.0.0.1:$b"}, {"as": "x"}, namespace="n")],
        {},
    ),
    "a context may use another file's cluster": (
        [config() | {"contexts": [{"name": "a", "context": {"cluster": "b", "user": "a"}}]}, B],
        {"server": "b"},
    ),
    "the context's namespace": ([config(namespace="n")], {"path": "/api/v1/namespaces/n/pods"}),
    "unknown fields": ([config({"x": 1}, {"token": "t", "x": 1}) | {"x": 1}], {}),
    "a broken file": ([config(), "users: [{token: hunter2"], REFUSED),
    "a wrong type": ([config(user={"token": ["hunter2"]})], REFUSED),
    "a name twice in a file": ([config() | {"clusters": config()["clusters"] * 2}], REFUSED),
    "an unknown current-context": (["current-context: c", config()], REFUSED),
}


@pytest.mark.parametrize(("configs", "expected"), FILES.values(), ids=FILES)
def test_merging_files(machine, configs, expected):
    machine.write(*configs)
    machine.both_see(expected)


def test_flags_and_the_default_file(machine):
    machine.write(config(), B)
    machine.both_see({"server": "b"}, context="b")
    machine.both_see(REFUSED, context="c")
    machine.both_see({"server": "b"}, kubeconfig="configs/1")
    machine.both_see(REFUSED, kubeconfig="configs/0:configs/1")

    shutil.copytree("configs", ".kube", dirs_exist_ok=True)
    shutil.copy("configs/1", ".kube/config")
    machine.set(KUBECONFIG="")
    machine.both_see({"server": "b"})


PAIR = {"client-certificate": "client.crt", "client-key": "client.key"}
BY_CERTIFICATE = {"certificate": "client", "authorization": None}
BY_PLUGIN = {"authorization": "Bearer from-plugin"}
JWT = "e30.eyJleHAiOjk5OTk5OTk5OTl9.c2ln"
OIDC = {"idp-issuer-url": "https://127.0.0.1:$b", "client-id": "c", "id-token": JWT}
USERS = {
    "tokenFile": ({"tokenFile": "token"}, {"authorization": "Bearer from-file"}),
    "tokenFile and token": (
        {"tokenFile": "token", "token": "t"},
        {"authorization": "Bearer from-file"},
    ),
    "a missing tokenFile": ({"tokenFile": "absent"}, REFUSED),
    "a password": ({"username": "u", "password": "p"}, {"authorization": "Basic dTpw"}),
    "a password and a token": ({"username": "u", "password": "hunter2", "token": "t"}, REFUSED),
    "certificate files": (PAIR, BY_CERTIFICATE),
    "certificate data": (
        {"client-certificate-data": "$client_crt", "client-key-data": "$client_key"},
        BY_CERTIFICATE,
    ),
    "a certificate and a token": (PAIR | {"token": "t"}, {"certificate": "client"}),
    "no key": ({"client-certificate": "client.crt"}, REFUSED),
    "another's key": (PAIR | {"client-key": "root.key"}, REFUSED),
    "a file and data": (PAIR | {"client-key-data": "$client_key"}, REFUSED),
    "as": ({"token": "t", "as": "zoë"}, {"impersonate-user": "zoë"}),
    "as-groups alone": ({"token": "t", "as-groups": ["g"]}, REFUSED),
    "oidc": (
        {"auth-provider": {"name": "oidc", "config": OIDC}},
        {"authorization": f"Bearer {JWT}"},
    ),
    "an unknown auth-provider": ({"auth-provider": {"name": "x"}}, REFUSED),
    "a plugin's token": (plugin(), BY_PLUGIN),
    "a plugin's certificate": (plugin("pair"), BY_CERTIFICATE),
    "a plugin's token and certificate": (plugin("both"), BY_CERTIFICATE | BY_PLUGIN),
    "a plugin's variables": (plugin("sta", env=[{"name": "SUFFIX", "value": "tus"}]), BY_PLUGIN),
    "a plugin on the PATH": (plugin(command="sh", args=["configs/plugin", "status"]), BY_PLUGIN),
    "a plugin and a token": (plugin() | {"token": "t"}, {}),
    "a plugin and a certificate": (plugin() | PAIR, BY_CERTIFICATE),
    "a plugin that gives nothing": (plugin("none"), REFUSED),
    "a plugin that prints something else": (plugin(command="echo", args=["hunter2"]), REFUSED),
    "a plugin of another version": (plugin(apiVersion=f"{V1}beta1"), REFUSED),
    "a plugin that needs a terminal": (plugin(interactiveMode="Always"), REFUSED),
}


@pytest.mark.parametrize(("user", "expected"), USERS.values(), ids=USERS)
def test_users(machine, user, expected):
    machine.write(config(user=user))
    machine.both_see(expected)


CA = "certificate-authority"
PLAIN = {"server": "plain", "authorization": None}
CLUSTERS = {
    "only an intermediate": ({CA: "intermediate.crt"}, {}),
    "authority data": ({CA: "", f"{CA}-data": "$root_crt"}, {}),
    "a file and data": ({f"{CA}-data": "$root_crt"}, REFUSED),
    "another authority": ({CA: "stranger.crt"}, REFUSED),
    "no authority": ({CA: ""}, REFUSED),
    "an authority that is no certificate": ({CA: "token"}, REFUSED),
    "insecure": ({CA: "", "insecure-skip-tls-verify": True}, {}),
    "insecure with an authority": ({"insecure-skip-tls-verify": True}, REFUSED),
    "tls-server-name": ({"tls-server-name": "api"}, {}),
    "a wrong tls-server-name": ({"tls-server-name": "other"}, REFUSED),
    "a path": ({"server": "https://127.0.0.1:$a/k8s/c/"}, {"path": "/k8s/c" + USUAL["path"]}),
    "plain HTTP gets no token": ({"server": "http://127.0.0.1:$plain"}, PLAIN),
    "no scheme": ({"server": "127.0.0.1:$plain"}, PLAIN),
}


@pytest.mark.parametrize(("cluster", "expected"), CLUSTERS.values(), ids=CLUSTERS)
def test_clusters(machine, cluster, expected):
    machine.write(config(cluster))
    machine.both_see(expected)


FAR = {"server": f"https://{servers.PROXIED_HOST}:$a"}
HTTP, SOCKS, LOGIN = "http://127.0.0.1:$http", "socks5://127.0.0.1:$socks", "//m%3Ce:p%40s:s@"
PROXIES = {
    "proxy-url": ({"proxy-url": HTTP}, {}, "http @127.0.0.1"),
    "beside NO_PROXY": ({"proxy-url": HTTP}, {"NO_PROXY": "*"}, "http @127.0.0.1"),
    "beside HTTPS_PROXY": (FAR | {"proxy-url": HTTP}, {"HTTPS_PROXY": SOCKS}, "http @0.0.0.0"),
    "a password": ({"proxy-url": HTTP.replace("//", LOGIN)}, {}, "http m<e:p@s:s@127.0.0.1"),
    "https": ({"proxy-url": "https://127.0.0.1:$https"}, {}, "https @127.0.0.1"),
    "socks5": ({"proxy-url": SOCKS}, {}, "socks @127.0.0.1"),
    "socks5 password": ({"proxy-url": SOCKS.replace("//", LOGIN)}, {}, "socks m<e:p@s:s@127.0.0.1"),
    "socks5 resolves the name": (
        {"proxy-url": SOCKS, "server": "https://localhost:$a", "tls-server-name": "api"},
        {},
        "socks @localhost",
    ),
    "tls-server-name": (
        {"proxy-url": HTTP, "server": "https://localhost:$a", "tls-server-name": "api"},
        {},
        "http @localhost",
    ),
    "insecure": (
        {"proxy-url": HTTP, CA: "", "insecure-skip-tls-verify": True},
        {},
        "http @127.0.0.1",
    ),
    "HTTPS_PROXY": (FAR, {"HTTPS_PROXY": HTTP}, "http @0.0.0.0"),
    "lower case": (FAR, {"https_proxy": SOCKS}, "socks @0.0.0.0"),
    "upper case wins": (FAR, {"https_proxy": SOCKS, "HTTPS_PROXY": HTTP}, "http @0.0.0.0"),
    "no scheme": (FAR, {"HTTPS_PROXY": "u:p@127.0.0.1:$http"}, "http u:p@0.0.0.0"),
    "other variables": (FAR, {"HTTP_PROXY": HTTP, "ALL_PROXY": HTTP}, None),
    "loopback": ({}, {"HTTPS_PROXY": HTTP}, None),
    "NO_PROXY network": (FAR, {"HTTPS_PROXY": HTTP, "no_proxy": "x, 0.0.0.0/8"}, None),
    "NO_PROXY port": (FAR, {"HTTPS_PROXY": HTTP, "NO_PROXY": "0.0.0.0:$a"}, None),
    "NO_PROXY other port": (FAR, {"HTTPS_PROXY": HTTP, "NO_PROXY": "0.0.0.0:$b"}, "http @0.0.0.0"),
}


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
@pytest.mark.parametrize(("cluster", "variables", "proxy"), PROXIES.values(), ids=PROXIES)
def test_proxies(machine, cluster, variables, proxy):
    machine.write(config(cluster))
    machine.set(**variables)
    machine.both_see({"proxy": proxy})


@pytest.mark.parametrize(
    "cluster",
    [
        {"proxy-url": "u:hunter2@127.0.0.1:$http"},
        {"proxy-url": "http://u:hunter2@127.0.0.1:port"},
        {"proxy-url": "socks5://u:hunter2@127.0.0.1:$socks", CA: "stranger.crt"},
        {"proxy-url": "http://u:hunter2@127.0.0.1:$http", CA: "stranger.crt"},
        {"proxy-url": "http://u:hunter2@127.0.0.1:$plain"},
    ],
    ids=["no scheme", "no URL", "untrusted by socks", "untrusted by http", "not a proxy"],
)
def test_a_failure_at_a_proxy_does_not_show_its_password(machine, cluster):
    machine.write(config(cluster))
    machine.both_see(REFUSED)


@pytest.mark.parametrize("proxy", [None, HTTP], ids=["direct", "proxied"])
def test_impersonation(machine, proxy):
    extra = {"example.com/a b": ["1", "2"]}
    user = {"as": "zoë", "as-uid": "7", "as-groups": ["g, h", "i"], "as-user-extra": extra}
    machine.write(config({"proxy-url": proxy}, user | {"token": "t"}))
    machine.both_see(
        {
            "impersonate-user": "zoë",
            "impersonate-uid": "7",
            "impersonate-group": "g, h|i",
            "impersonate-extra-example.com%2fa%20b": "1|2",
            "proxy": proxy and "http @127.0.0.1",
        }
    )


def test_a_plugin_is_told_the_same(machine):
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}]
    cluster = {"extensions": extensions, "tls-server-name": "api"}
    machine.write(config(cluster, plugin(provideClusterInfo=True)))

    told = [
        run() and json.loads(Path("told").read_text())
        for run in (machine.kubectl, machine.batchyard)
    ]

    assert told[0] == told[1]
    assert told[0]["spec"]["cluster"]["config"] == {"audience": "x"}


def test_a_plugin_that_fails_or_is_missing_says_why(machine, capfd):
    machine.write(config(user=plugin(command="sh", args=["-c", "echo Log in again >&2; exit 7"])))
    with pytest.raises(Problem, match="the credential plugin sh failed with exit code 7"):
        Kube.connect()
    assert capfd.readouterr().err == "Log in again\n"

    machine.write(config(user=plugin(command="./absent", installHint="Ask\nthe platform team")))
    with pytest.raises(Problem, match=r"absent cannot be run .*: Ask the platform team"):
        Kube.connect()


def test_a_plugin_can_prompt_while_the_output_is_piped(machine):
    machine.write(config(user=plugin(command="./prompt")))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"1234\n")

    command = [Path(sys.executable).parent / "batchyard", "get", "-o", "json"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True)

    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, json.loads(done.stdout)["items"]) == (0, [])
    assert done.stderr.count("Your code:") == 1
    assert json.loads(Path("status").read_text()) == {"token": "1234"}


def give(**status):
    Path("status").write_text(json.dumps(status))


def test_a_refused_credential_is_renewed_for_the_same_context(machine):
    give(token="stale")
    machine.write(config(user=plugin()), B)
    kube = Kube.connect()
    machine.write("current-context: b", config(user=plugin()), B)

    with pytest.raises(Problem, match="refused our credentials"):
        kube.list(POD)
    give()
    with pytest.raises(Unreachable, match="neither a token nor a certificate"):
        kube.list(POD)
    give(token="fresh")
    kube.list(POD)

    assert (machine.seen["server"], machine.seen["authorization"]) == ("a", "Bearer fresh")


def test_a_plugin_runs_again_only_when_its_credential_expires(machine):
    give(**json.loads(Path("pair").read_text()), expirationTimestamp="2000-01-01T00:00:00Z")
    machine.write(config(user=plugin()))
    connection = choose(None, None)
    give(token="fresh", expirationTimestamp="2999-01-01T00:00:00Z")
    machine.seen.clear()

    for _ in range(3):
        connection.kube.list(POD, "default")
        connection.reconnect()

    assert machine.seen == USUAL | {"authorization": "Bearer fresh"}
    assert Path("runs").read_text() == "\n" * 2


def test_a_pod_uses_its_service_account_as_the_token_rotates(machine, monkeypatch):
    account = machine.folder / "configs"
    shutil.copy(account / "root.crt", account / "ca.crt")
    (account / "namespace").write_text("team\n")
    monkeypatch.setattr(kubeconfig_module, "_SERVICE_ACCOUNT", account)
    machine.set(KUBERNETES_SERVICE_HOST="127.0.0.1", KUBERNETES_SERVICE_PORT="$a")

    own = {"path": "/api/v1/namespaces/team/pods", "authorization": "Bearer from-file"}
    assert machine.batchyard() == USUAL | own
    assert machine.batchyard(context="prod") is REFUSED

    kube, later = Kube.connect(), time.time() + 61
    (account / "token").write_text("rotated")
    monkeypatch.setattr(time, "time", lambda: later)
    kube.list(POD)
    assert machine.seen["authorization"] == "Bearer rotated"
