"""A machine on which kubectl and batchyard are given the same kubeconfigs and variables."""

import base64
import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from string import Template

import pytest

from batchyard.client.connection import choose
from batchyard.local.binaries import install_binaries
from shared.api.resources import POD
from shared.errors import Problem
from tests.support import recording_servers as servers

V1 = "client.authentication.k8s.io/v1"
# It prints the status in the file that its argument names, and keeps what it was told.
PLUGIN = f"""#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" > told
echo >> runs
echo '{{"apiVersion": "{V1}", "kind": "ExecCredential", "status":'; cat "$1$SUFFIX"; echo '}}'
"""
PROMPT = '#!/bin/sh\necho "Your code:" >&2; read code; echo "{\\"token\\": \\"$code\\"}" > status\n'
USUAL = {"server": "a", "path": "/api/v1/namespaces/default/pods", "authorization": "Bearer t"}
REFUSED = None


def config(cluster=None, user=None, *, name="a", current=True, **context):
    """`$a` stands for the port of the server called a, and `$root_crt` for that file in base64."""
    usual = {"server": f"https://127.0.0.1:${name}", "certificate-authority": "root.crt"}
    return {
        "current-context": name if current else "",
        "clusters": [{"name": name, "cluster": usual | (cluster or {})}],
        "users": [{"name": name, "user": user or {"token": "t"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name} | context}],
    }


def plugin(status="status", **fields):
    usual = {"apiVersion": V1, "command": "./plugin", "interactiveMode": "IfAvailable"}
    return {"exec": usual | {"args": [status]} | fields}


class Machine:
    """Kubeconfigs are in `configs`, and commands run in its parent, which is also HOME."""

    def __init__(self, folder, values, seen, monkeypatch):
        self.folder, self.seen, self._values = folder, seen, values
        self._monkeypatch, self.problem = monkeypatch, ""

    def set(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, Template(value).substitute(self._values))

    def write(self, *configs):
        """None is a file that does not exist."""
        paths = [f"configs/{number}" for number in range(len(configs))]
        for path, each in zip(paths, configs, strict=True):
            if each is not None:
                text = each if isinstance(each, str) else json.dumps(each)
                (self.folder / path).write_text(Template(text).substitute(self._values))
        self.set(KUBECONFIG=":".join(paths))

    def kubectl(self, **flags):
        self.seen.clear()
        command = [
            self._values["kubectl"],
            "get",
            "pods",
            *(f"--{k}={v}" for k, v in flags.items()),
        ]
        done = subprocess.run(command, stdin=subprocess.DEVNULL)
        return REFUSED if done.returncode else dict(self.seen)

    def batchyard(self, kubeconfig=None, context=None):
        self.seen.clear()
        try:
            connection = choose(kubeconfig, context)
            connection.kube.list(POD, connection.namespace)
        except Problem as problem:
            self.problem = str(problem)
            return REFUSED
        return dict(self.seen)

    def both_see(self, unusual, **flags):
        expected = (
            unusual if unusual is REFUSED else {k: v for k, v in (USUAL | unusual).items() if v}
        )
        assert self.kubectl(**flags) == expected
        assert self.batchyard(**flags) == expected, self.problem
        assert "hunter2" not in self.problem


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    folder, seen = tmp_path_factory.mktemp("certificates"), {}
    servers.write_certificates(folder)
    tls = servers.server_tls(folder)
    values = {"kubectl": install_binaries(print) / "kubectl"}
    for file in folder.iterdir():
        values[file.name.replace(".", "_")] = base64.b64encode(file.read_bytes()).decode()
    with ExitStack() as stack:
        for name, handler, its_tls in (
            ("a", servers.ApiServer, tls),
            ("b", servers.ApiServer, tls),
            ("plain", servers.ApiServer, None),
            ("http", servers.HttpProxy, None),
            ("https", servers.HttpProxy, tls),
            ("socks", servers.SocksProxy, None),
        ):
            values[name] = stack.enter_context(servers.serving(handler, name, seen, its_tls))
        yield folder, values, seen


@pytest.fixture
def machine(network, tmp_path, monkeypatch):
    certificates, values, seen = network
    configs = shutil.copytree(certificates, tmp_path / "configs")
    (configs / "token").write_text(" from-file\r\n")
    for name, script in (("plugin", PLUGIN), ("prompt", PROMPT + "exec configs/plugin status")):
        (configs / name).write_text(script)
        (configs / name).chmod(0o700)
    pair = {"clientCertificateData": "client.crt", "clientKeyData": "client.key"}
    pair = {name: (configs / file).read_text() for name, file in pair.items()}
    token = {"token": "from-plugin"}
    for name, status in {"status": token, "pair": pair, "both": pair | token, "none": {}}.items():
        (tmp_path / name).write_text(json.dumps(status))
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("KUBE", "XDG_", "POD_")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    machine = Machine(tmp_path, values, seen, monkeypatch)
    # Without a cluster, kubectl would otherwise try port 8080, which is not ours.
    machine.set(HOME=str(tmp_path), KUBERNETES_MASTER="http://127.0.0.1:$plain")
    return machine
