"""The pods' network: a bridge in a namespace of its own, with no link to the host's.

A network namespace belongs to a thread, and a socket stays in the namespace it was made in. So one
thread of the node lives beside the bridge and makes sockets there, while the others remain on the
host's network to talk to the API server.
"""

import asyncio
import itertools
import os
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from ipaddress import IPv4Address, IPv4Network
from typing import NamedTuple

from pyroute2 import IPRoute

from batchyard.local import addresses, linux

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_LOOPBACK_INDEX = 1
_CONNECT_SECONDS = 10


class Attachment(NamedTuple):
    address: str
    namespaces: list[str]


class Network:
    """Without namespaces, pods share the host's loopback, and nothing else is ever dialled."""

    node_address = "127.0.0.1"
    _reachable: tuple[IPv4Network, ...] = (IPv4Network(node_address),)

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1)

    @asynccontextmanager
    async def attach(self, hostname: str) -> AsyncIterator[Attachment]:
        yield Attachment(self.node_address, [])

    async def connect(self, address: str, port: int) -> Streams:
        if not any(IPv4Address(address) in subnet for subnet in self._reachable):
            raise ConnectionError(f"{address} is not in the cluster's network")
        sock = await self._socket(socket.SOCK_STREAM)
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await asyncio.get_running_loop().sock_connect(sock, (address, port))
        except BaseException:
            sock.close()
            raise
        return await asyncio.open_connection(sock=sock)

    async def bind(self, address: str, port: int, kind: int = socket.SOCK_STREAM) -> socket.socket:
        sock = await self._socket(kind)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.bind((address, port))
        return sock

    async def _socket(self, kind: int) -> socket.socket:
        # asyncio turns off Nagle's delay only on sockets that name their protocol.
        protocol = socket.IPPROTO_TCP if kind == socket.SOCK_STREAM else socket.IPPROTO_UDP
        arguments = (socket.AF_INET, kind | socket.SOCK_NONBLOCK, protocol)
        return await asyncio.wrap_future(self._thread.submit(socket.socket, *arguments))


class PodNetwork(Network):
    """Create this only after `isolation.enter`, which gives the right to build a network."""

    node_address = addresses.NODE_ADDRESS
    _reachable = (addresses.PODS, addresses.SERVICES)

    def __init__(self) -> None:
        super().__init__()
        self._thread.submit(self._build_bridge).result()
        # Addresses are used in rotation, so that a freed one is not reused soon.
        self._numbers = itertools.cycle(range(2, addresses.PODS.num_addresses - 1))
        self._in_use: set[int] = set()

    @asynccontextmanager
    async def attach(self, hostname: str) -> AsyncIterator[Attachment]:
        """A pod's namespaces. The kernel removes them, and the link, with their last user."""
        number = next(number for number in self._numbers if number not in self._in_use)
        self._in_use.add(number)
        with ExitStack() as stack:
            stack.callback(self._in_use.remove, number)
            namespaces = await asyncio.wrap_future(
                self._thread.submit(self._build_pod, number, hostname, stack)
            )
            paths = [f"/proc/{os.getpid()}/fd/{namespace}" for namespace in namespaces]
            yield Attachment(str(addresses.PODS[number]), paths)

    def _build_bridge(self) -> None:
        linux.unshare(linux.CLONE_NEWNET)
        self._namespace = _own_namespace("net")
        with IPRoute() as links:
            # A bridge would otherwise take a port's MAC address, and change it as pods come and go.
            links.link("add", ifname="bridge", kind="bridge", address="02:00:00:00:00:01")
            self._bridge = _bring_up(links, "bridge", self.node_address)
            # On loopback, a whole range is ours, so the node can listen on any Service's address.
            links.addr(
                "add",
                index=_LOOPBACK_INDEX,
                address=addresses.API_SERVICE_ADDRESS,
                prefixlen=addresses.SERVICES.prefixlen,
            )

    def _build_pod(self, number: int, hostname: str, stack: ExitStack) -> list[int]:
        port = f"pod{number}"
        linux.unshare(linux.CLONE_NEWNET | linux.CLONE_NEWUTS | linux.CLONE_NEWIPC)
        try:
            socket.sethostname(hostname)
            namespaces = [_own_namespace(kind) for kind in ("net", "uts", "ipc")]
            for namespace in namespaces:
                stack.callback(os.close, namespace)
            with IPRoute() as links:
                peer = {"ifname": port, "net_ns_fd": self._namespace}
                links.link("add", ifname="eth0", kind="veth", peer=peer)
                _bring_up(links, "eth0", str(addresses.PODS[number]))
                # With no default route, a connection to the outside fails at once.
                links.route("add", dst=str(addresses.SERVICES), gateway=self.node_address)
        finally:
            linux.setns(self._namespace)
        with IPRoute() as links:
            links.link("set", index=socket.if_nametoindex(port), master=self._bridge, state="up")
        return namespaces


async def relay(one: Streams, other: Streams) -> None:
    """Copies both ways until both ends have finished, or either has failed."""
    with closing(one[1]), closing(other[1]), suppress(OSError):
        await asyncio.gather(_copy(one[0], other[1]), _copy(other[0], one[1]))


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(1 << 16):
        sink.write(data)
        await sink.drain()
    if not sink.is_closing():
        sink.write_eof()


def _bring_up(links: IPRoute, name: str, address: str) -> int:
    index = socket.if_nametoindex(name)
    links.addr("add", index=index, address=address, prefixlen=addresses.PODS.prefixlen)
    links.link("set", index=index, state="up")
    links.link("set", index=_LOOPBACK_INDEX, state="up")
    return index


def _own_namespace(kind: str) -> int:
    return os.open(f"/proc/thread-self/ns/{kind}", os.O_RDONLY)
