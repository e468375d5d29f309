"""Joins two connections."""

import asyncio
from contextlib import closing, suppress

from batchyard.local.node.network import Streams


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
