"""A real Kubernetes control plane and a Redis, as child processes.

Every listener needs a credential or is in a private folder. The programs run in the state folder's
`run` and name their sockets relative to it, because a socket's path must fit in 107 bytes.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, Self

import redis
import yaml

from batchyard.local import addresses
from batchyard.local.binaries import install_binaries
from batchyard.local.certificates import Authority, ensure_key
from batchyard.local.component import Component, free_port
from batchyard.local.state import StateFolder, write_private
from shared.errors import Problem
from shared.kube.client import Kube

Name = Literal["etcd", "redis", "kube-apiserver", "kube-controller-manager", "kube-scheduler"]

_ADMIN = "batchyard-admin"
_CONTROLLERS: tuple[Name, ...] = ("kube-controller-manager", "kube-scheduler")
_API_SERVICE_NAMES = [
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    f"kubernetes.default.svc.{addresses.DOMAIN}",
]


class ControlPlane:
    """Entering starts etcd, the API server and Redis, and waits for them. Leaving stops all."""

    def __init__(
        self,
        state_dir: Path,
        *,
        api_server_flags: Sequence[str] = (),
        report: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.state = StateFolder(state_dir.resolve())
        self.kubeconfig = self.state.kubeconfig
        self.components: dict[str, Component] = {}
        self._api_server_flags = api_server_flags
        self._report = report

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start_all(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start_controllers(self) -> None:
        """Call this after installing CRDs: the garbage collector seeks new ones only every 30 s."""
        self.start(*_CONTROLLERS)

    def start(self, *names: Name) -> None:
        """Starts or restarts components, on the ports they had, and waits until they are ready."""
        for name in names:
            self.components[name].start()
        for name in names:
            self.components[name].wait_until_ready()

    def stop(self, name: Name) -> None:
        """Stops a component abruptly. Redis keeps nothing on disk, so it comes back empty."""
        self.components[name].stop()

    def _start_all(self, stack: ExitStack) -> None:
        self.lock = stack.enter_context(self.state.acquire())
        self._programs = install_binaries(self._report)
        self.kubectl = self._programs / "kubectl"
        self._report("Starting the control plane")
        self.api_port = free_port()
        self.authority = Authority(self.state.keys)
        self._write_kubeconfigs()
        self.kube = Kube.connect(str(self.kubeconfig))
        for each in (self._etcd(), self._redis(), self._api_server(), *self._controllers()):
            self.components[each.name] = each
            stack.callback(each.stop)
        self.start("etcd")
        self.start("redis", "kube-apiserver")

    def _write_kubeconfigs(self) -> None:
        paths = {_ADMIN: self.kubeconfig}
        paths |= {name: self.state.run / f"{name}.kubeconfig" for name in _CONTROLLERS}
        cluster = {
            "server": f"https://127.0.0.1:{self.api_port}",
            "certificate-authority": str(self.authority.certificate),
        }
        tokens = {user: secrets.token_hex(24) for user in paths}
        for user, path in paths.items():
            # Some clients, such as TorchX, need the namespace spelled out.
            context = {"cluster": "batchyard", "user": user, "namespace": "default"}
            kubeconfig = {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "batchyard", "cluster": cluster}],
                "users": [{"name": user, "user": {"token": tokens[user]}}],
                "contexts": [{"name": "batchyard", "context": context}],
                "current-context": "batchyard",
            }
            write_private(path, yaml.safe_dump(kubeconfig))
        rows = [f"{token},{user},{user},system:masters\n" for user, token in tokens.items()]
        write_private(self.state.run / "tokens.csv", "".join(rows))

    def _etcd(self) -> Component:
        flags = [
            f"--data-dir={self.state.etcd}",
            "--listen-client-urls=unix://etcd.sock:0",
            "--advertise-client-urls=unix://etcd.sock:0",
            "--listen-peer-urls=unix://peer.sock:0",
            "--initial-advertise-peer-urls=unix://peer.sock:0",
            "--initial-cluster=default=unix://peer.sock:0",
            "--enable-grpc-gateway=false",
            # Without it, a quiet kind's watch cache falls behind and its bookmarks stand still.
            "--experimental-watch-progress-notify-interval=1s",
            "--logger=zap",
            "--log-level=warn",
        ]
        etcd = self._component("etcd", flags, (self.state.run / "etcd.sock:0").exists)
        return replace(etcd, sockets=["etcd.sock:0", "peer.sock:0"])

    def _redis(self) -> Component:
        port, password = free_port(), secrets.token_hex(24)
        self.redis_url = f"redis://:{password}@127.0.0.1:{port}/0"
        lines = ["bind 127.0.0.1", f"port {port}", f"requirepass {password}", 'save ""', "hz 4"]
        write_private(self.state.run / "redis.conf", "\n".join(lines))
        return self._component("redis", ["./redis.conf"], self._redis_answers)

    def _api_server(self) -> Component:
        run, account_key = self.state.run, self.state.keys / "service-account.key"
        ensure_key(account_key)
        own_addresses = ["127.0.0.1", addresses.API_SERVICE_ADDRESS]
        self.authority.issue_server(run / "apiserver", own_addresses, _API_SERVICE_NAMES)
        self.authority.issue_client(run / "node-client")
        connection = {
            "proxyProtocol": "HTTPConnect",
            "transport": {"uds": {"udsName": addresses.EGRESS_SOCKET}},
        }
        egress = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        }
        write_private(run / "egress.yaml", yaml.safe_dump(egress))
        flags = [
            "--etcd-servers=unix:///proc/self/cwd/etcd.sock:0",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",  # Endpoints may not be on loopback.
            f"--secure-port={self.api_port}",
            "--tls-cert-file=apiserver.crt",
            "--tls-private-key-file=apiserver.key",
            "--anonymous-auth=false",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-issuer=https://{_API_SERVICE_NAMES[-1]}",
            f"--service-account-key-file={account_key}",
            f"--service-account-signing-key-file={account_key}",
            f"--service-cluster-ip-range={addresses.SERVICES}",
            # With or without a node, nothing dials a pod's address from the host's network.
            "--egress-selector-config-file=egress.yaml",
            "--kubelet-preferred-address-types=InternalIP",
            f"--kubelet-certificate-authority={self.authority.certificate}",
            "--kubelet-client-certificate=node-client.crt",
            "--kubelet-client-key=node-client.key",
            "--allow-privileged=true",
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
            "--profiling=false",
            *self._api_server_flags,
        ]
        ready = partial(self._serves, "/readyz", "/api/v1/namespaces/default")
        return self._component("kube-apiserver", flags, ready)

    def _controllers(self) -> Iterator[Component]:
        common = [
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=5000",
            "--kube-api-burst=5000",
        ]
        manager = [
            "--kubeconfig=kube-controller-manager.kubeconfig",
            f"--root-ca-file={self.authority.certificate}",
            f"--service-account-private-key-file={self.state.keys / 'service-account.key'}",
            "--flex-volume-plugin-dir=volume-plugins",  # It would create one under /usr.
        ]
        ready = partial(self._serves, "/api/v1/namespaces/default/serviceaccounts/default")
        yield self._component("kube-controller-manager", [*common, *manager], ready)
        scheduler = ["--kubeconfig=kube-scheduler.kubeconfig"]
        yield self._component("kube-scheduler", [*common, *scheduler], lambda: True)

    def _component(self, name: Name, flags: list[str], ready: Callable[[], bool]) -> Component:
        program = self._programs / ("valkey-server" if name == "redis" else name)
        return Component(name, [str(program), *flags], self.state, self.lock, is_ready=ready)

    def _serves(self, *paths: str) -> bool:
        try:
            answers = (self.kube.transport.stream(path, {}, read_timeout=5) for path in paths)
            return all(b"".join(answer) for answer in answers)
        except Problem:
            return False

    def _redis_answers(self) -> bool:
        try:
            with redis.Redis.from_url(self.redis_url) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False
