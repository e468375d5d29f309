"""Serves Services inside the pod network, in place of CoreDNS and kube-proxy."""

import asyncio
import random
import socket
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress
from functools import partial

from batchyard.local import addresses
from batchyard.local.node.informer import start_informer
from batchyard.local.node.names import answer
from batchyard.local.node.network import Network, relay
from batchyard.local.node.services import Address, ServiceTable, service_table
from shared.api.resources import SERVICE, Resource
from shared.kube.client import Kube

_ENDPOINT_SLICE = Resource("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")
_API_SERVICE = (addresses.API_SERVICE_ADDRESS, 443)
_DNS = (addresses.NODE_ADDRESS, 53)


class Discovery:
    def __init__(self, network: Network, api_port: int) -> None:
        self._network = network
        self._api_port = api_port
        self._table = ServiceTable()
        self._listeners: dict[Address, asyncio.Server] = {}
        self._stale = asyncio.Event()

    async def start(self, kube: Kube, tasks: asyncio.TaskGroup) -> None:
        self._services = await start_informer(kube, SERVICE, lambda _: self._stale.set())
        self._slices = await start_informer(kube, _ENDPOINT_SLICE, lambda _: self._stale.set())
        await self._refresh()
        await asyncio.start_server(self._answer_stream, sock=await self._network.bind(*_DNS))
        datagrams = await self._network.bind(*_DNS, socket.SOCK_DGRAM)
        tasks.create_task(self._answer_datagrams(datagrams))
        tasks.create_task(self._follow())

    async def _follow(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            await self._refresh()

    async def _refresh(self) -> None:
        fresh = service_table(self._services.values(), self._slices.values())
        # Without a listener a connection is refused, as it should be when no pod is ready.
        wanted = {address for address, backends in fresh.routes.items() if backends}
        wanted.add(_API_SERVICE)
        for address in wanted - self._listeners.keys():
            with suppress(OSError):  # An address from a ServiceCIDR that someone added.
                self._listeners[address] = await asyncio.start_server(
                    partial(self._forward, address), sock=await self._network.bind(*address)
                )
        for address in self._listeners.keys() - wanted:
            self._listeners.pop(address).close()
        self._table = fresh

    async def _forward(self, address: Address, reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(OSError):
            if address == _API_SERVICE:  # This is a pod's only way to the host's network.
                backend = await asyncio.open_connection("127.0.0.1", self._api_port)
                await relay((reader, writer), backend)
            elif backends := self._table.routes.get(address):
                await relay((reader, writer), await self._network.connect(*random.choice(backends)))

    async def _answer_datagrams(self, sock: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        while True:
            with suppress(OSError):
                packet, sender = await loop.sock_recvfrom(sock, 4096)
                if reply := answer(packet, self._table.names):
                    await loop.sock_sendto(sock, reply, sender)
            await asyncio.sleep(0)  # Neither call yields while queries keep coming.

    async def _answer_stream(self, reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            while True:
                packet = await reader.readexactly(int.from_bytes(await reader.readexactly(2)))
                if not (reply := answer(packet, self._table.names, over_tcp=True)):
                    return
                writer.write(len(reply).to_bytes(2) + reply)
                await writer.drain()
