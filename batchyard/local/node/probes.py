"""Probes and lifecycle hooks, which share their actions."""

import asyncio
import ssl
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from urllib.parse import quote

from batchyard.local.node.environment import expand
from batchyard.local.node.network import Network
from batchyard.local.node.process import Process, StartError
from shared.api.resources import Json

# As the kubelet does, accept any certificate: a pod's never names its address.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_TLS.check_hostname = False
_TLS.verify_mode = ssl.CERT_NONE


@dataclass(frozen=True)
class Prober:
    """Acts on one run of a container. A result is None for success, else what went wrong."""

    container: Json
    process: Process
    network: Network
    address: str

    async def results(self, kind: str) -> AsyncGenerator[str | None, None]:
        """Probes for ever, and yields a result whenever a run of them reaches its threshold."""
        if kind not in self.container:
            await asyncio.Event().wait()  # A probe that is not declared never has a result.
        probe = self.container[kind]
        if "exec" in probe:
            variables = self.process.launch.environment
            words = [expand(word, variables) for word in probe["exec"]["command"]]
            probe = probe | {"exec": {"command": words}}
        await asyncio.sleep(probe.get("initialDelaySeconds", 0))
        successes = failures = 0
        while True:
            result = await self.act(probe, probe["timeoutSeconds"])
            successes, failures = (0, failures + 1) if result else (successes + 1, 0)
            if successes == probe["successThreshold"] or failures == probe["failureThreshold"]:
                yield result
            await asyncio.sleep(probe["periodSeconds"])

    async def act(self, action: Json, seconds: float | None = None) -> str | None:
        try:
            async with asyncio.timeout(seconds):
                return await self._perform(action)
        except TimeoutError:
            return "timed out"
        except (OSError, StartError, ValueError) as error:
            return str(error) or type(error).__name__

    async def _perform(self, action: Json) -> str | None:
        match action:
            case {"exec": {"command": command}}:
                code, output = await self.process.exec(command)
                return f"exit code {code} {output}".strip() if code else None
            case {"httpGet": request}:
                return await self._get(request)
            case {"tcpSocket": target} | {"grpc": target}:
                _, writer = await self.network.connect(self.address, self._port(target))
                writer.close()
            case {"sleep": {"seconds": seconds}}:
                await asyncio.sleep(seconds)
        return None

    async def _get(self, request: Json) -> str | None:
        port = self._port(request)
        path = quote("/" + request["path"].removeprefix("/"), safe="/?&=%:+,@")
        headers = {"Host": f"{self.address}:{port}", "User-Agent": "kube-probe", "Accept": "*/*"}
        for header in request.get("httpHeaders", []):
            headers[header["name"].title()] = " ".join(header["value"].splitlines())
        lines = [f"GET {path} HTTP/1.1", *map(": ".join, headers.items()), "Connection: close"]

        reader, writer = await self.network.connect(self.address, port)
        try:
            if request["scheme"] == "HTTPS":
                await writer.start_tls(_TLS)
            writer.write("\r\n".join([*lines, "", ""]).encode())
            match (await reader.readline()).split():
                case [_, code, *_] if code.isdigit():
                    await reader.read(10 << 10)  # Servers log an error if we hang up on the body.
                    return None if 200 <= int(code) < 400 else f"HTTP status {int(code)}"
            return "the answer was not HTTP"
        finally:
            writer.close()

    def _port(self, target: Json) -> int:
        declared = self.container.get("ports", [])
        named = {port.get("name"): port["containerPort"] for port in declared}
        port = named.get(target["port"], target["port"])
        if not isinstance(port, int):
            raise ValueError(f"the container has no port named {port}")
        return port
