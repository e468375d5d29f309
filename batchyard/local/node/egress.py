"""The API server's way into the pod network: an HTTP CONNECT proxy on a private socket."""

import asyncio
from contextlib import closing, suppress

from batchyard.local.addresses import EGRESS_SOCKET
from batchyard.local.node.network import Network, relay


async def serve_egress(network: Network) -> None:
    async def tunnel(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            _connect, target, *_ = (await reader.readuntil(b"\r\n\r\n")).decode().split()
            address, _colon, port = target.rpartition(":")
            try:
                pod = await network.connect(address, int(port))
            except (OSError, ValueError) as error:  # The API server passes the reason on.
                writer.write(f"HTTP/1.1 502 {type(error).__name__}\r\n\r\n".encode())
                return
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await relay((reader, writer), pod)

    server = await asyncio.start_unix_server(tunnel, EGRESS_SOCKET)
    await server.serve_forever()
