"""Chooses the cluster that a command talks to, and says which."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass

from batchyard.client.text import Styled, note, warn
from batchyard.local.state import running_kubeconfig
from shared.errors import Problem, Unreachable
from shared.kube.client import Kube

_RETRY_SECONDS = 5


@dataclass
class Connection:
    kube: Kube
    kubeconfig: str | None
    named_namespace: str | None = None
    closed: bool = False
    embedded: bool = False

    @property
    def namespace(self) -> str:
        """The one named with -n, else the context's."""
        return self.named_namespace or self.kube.transport.credentials.context.namespace

    @property
    def description(self) -> str:
        credentials = self.kube.transport.credentials
        chosen = "the embedded cluster" if self.embedded else f"context {credentials.context.name}"
        return f"{chosen} at {credentials.server}"

    def close(self) -> None:
        """Stops background watches and log streams from retrying."""
        self.closed = True

    def reconnect(self) -> None:
        """A restarted cluster may have a new address. The context stays the one first chosen."""
        context = self.kube.transport.credentials.context
        if (latest := context.reread()) != context:  # Otherwise a plugin would prompt each time.
            with suppress(Problem):
                self.kube = Kube.connect(latest.kubeconfig, latest.name)


def connect(
    kubeconfig: str | None = None, context: str | None = None, namespace: str | None = None
) -> Connection:
    connection = choose(kubeconfig, context, namespace)
    note(Styled(f"Using {connection.description}", "dim"))
    _wait_for_answer(connection.kube)
    return connection


def choose(kubeconfig: str | None, context: str | None, namespace: str | None = None) -> Connection:
    """A running embedded cluster, unless a kubeconfig or a context is named. It sends nothing."""
    named = kubeconfig or context or os.environ.get("KUBECONFIG")
    embedded = None if named else running_kubeconfig()
    kubeconfig = str(embedded) if embedded else kubeconfig
    kube = Kube.connect(kubeconfig, context)
    return Connection(kube, kubeconfig, namespace, embedded=bool(embedded))


def _wait_for_answer(kube: Kube) -> None:
    deadline = None
    while True:
        try:
            kube.transport.request("GET", "/version")
            return
        except Unreachable as error:
            if deadline is None:
                deadline = time.monotonic() + _RETRY_SECONDS
                warn(f"{error}; retrying for {_RETRY_SECONDS} s")
            elif time.monotonic() > deadline:
                raise
        time.sleep(0.5)
