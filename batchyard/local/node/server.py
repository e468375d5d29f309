"""What the node serves to the API server: container logs, and a tunnel into the pod network."""

import asyncio
import ssl
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from aiohttp import web

from batchyard.local.addresses import EGRESS_SOCKET
from batchyard.local.certificates import Authority
from batchyard.local.node import logfile
from batchyard.local.node.container import log_path
from batchyard.local.node.network import Network, relay
from batchyard.local.node.pod import PodWorker
from batchyard.local.node.status import Record
from batchyard.local.state import StateFolder
from shared.api.objects import full_name


async def start_server(state: StateFolder, network: Network, pods: Collection[PodWorker]) -> int:
    """Serves logs to callers with a client certificate. Returns the port. `pods` is a live view."""
    authority, stem = Authority(state.keys), state.run / "node"
    authority.issue_server(stem, [network.node_address], [])
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority.certificate)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(stem.with_suffix(".crt"), stem.with_suffix(".key"))

    app = web.Application()
    app.router.add_get("/containerLogs/{namespace}/{pod}/{container}", partial(_logs, pods))
    app.router.add_route("*", "/{anything:.*}", _unsupported)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
    await runner.setup()
    sock = await network.bind(network.node_address, 0)
    await web.SockSite(runner, sock, ssl_context=tls).start()
    return int(sock.getsockname()[1])


async def _unsupported(_: web.Request) -> web.Response:
    raise web.HTTPBadRequest(text="the embedded node serves logs, but no exec or port-forward")


async def _logs(pods: Collection[PodWorker], request: web.Request) -> web.StreamResponse:
    names, query = request.match_info, request.query
    subject = f'container "{names["container"]}" in pod "{names["pod"]}"'
    wanted = f"{names['namespace']}/{names['pod']}"
    worker = next((each for each in pods if full_name(each.pod) == wanted), None)
    records = {record.name: record for record in worker.records} if worker else {}
    if not worker or not (record := records.get(names["container"])):
        raise web.HTTPBadRequest(text=f"{subject} is waiting to start: ContainerCreating")
    run = _choose_run(worker, record, query.get("previous") == "true", subject)
    follow = query.get("follow") == "true"

    def more_to_come() -> bool:
        return follow and "running" in record.state and record.restarts == run

    tail = int(query["tailLines"]) if "tailLines" in query else None
    room = int(query["limitBytes"]) if "limitBytes" in query else None
    since, timestamps = _since(query), query.get("timestamps") == "true"
    response = web.StreamResponse(headers={"Content-Type": "text/plain"})
    await response.prepare(request)
    async for lines in logfile.read(log_path(worker.folder, record.name, run), tail, more_to_come):
        text = logfile.render(lines, since, timestamps)[:room]
        await response.write(text)
        if room is not None and (room := room - len(text)) == 0:
            break
    return response


def _choose_run(worker: PodWorker, record: Record, previous: bool, subject: str) -> int:
    """While a container waits to restart, its last run is both the current and the previous."""
    if previous and not record.last_state:
        raise web.HTTPBadRequest(text=f"previous terminated {subject} not found")
    if not record.has_run:
        if message := worker.pod["status"].get("message"):
            raise web.HTTPBadRequest(text=f"{subject} never started: {message}")
        reason = record.state["waiting"]["reason"]
        raise web.HTTPBadRequest(text=f"{subject} is waiting to start: {reason}")
    return record.restarts - (previous and "waiting" not in record.state)


def _since(query: Mapping[str, str]) -> bytes:
    if "sinceTime" in query:
        return logfile.stamp(datetime.fromisoformat(query["sinceTime"]))
    if "sinceSeconds" in query:
        return logfile.stamp(datetime.now(UTC) - timedelta(seconds=int(query["sinceSeconds"])))
    return b""


async def serve_egress(network: Network) -> None:
    """Serves an HTTP CONNECT proxy on a private socket, for ever."""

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
