"""A TCP relay on loopback that makes the API server seem far away: `delay LISTEN TARGET MS`."""

import asyncio
import sys


async def forward(reader, writer, seconds):
    loop = asyncio.get_running_loop()
    try:
        while data := await reader.read(1 << 18):
            loop.call_later(seconds, writer.write, data)
    except OSError:
        pass
    loop.call_later(seconds, writer.close)


async def main(listen, target, round_trip_ms):
    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target)
        one_way = round_trip_ms / 2000
        await asyncio.gather(
            forward(reader, far_writer, one_way), forward(far_reader, writer, one_way)
        )

    server = await asyncio.start_server(relay, "127.0.0.1", listen)
    print("listening", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
