"""Moves the node into a user namespace, where an ordinary user may build networks and mounts."""

import asyncio
import os
from pathlib import Path

from batchyard.local import linux
from batchyard.local.node.network import PodNetwork
from batchyard.local.node.process import Process
from batchyard.local.node.rootfs import Mount
from batchyard.local.node.shim import Launch


def why_unavailable(memory: Path) -> str | None:
    """Says why pods cannot have namespaces here, if they cannot.

    Machines refuse at different steps, and there is no way back out of a user namespace. So a
    child process tries them all.
    """
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            enter(memory)
            asyncio.run(_run_a_pod(memory))
        except Exception as error:
            os.write(writer, (str(error) or repr(error)).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as report:
        reason = report.read()
    if os.waitpid(child, 0)[1] != 0:
        return "the trial process was killed"
    return reason or None


def enter(memory: Path) -> None:
    """Call this before any thread starts. It mounts a tmpfs on `memory` that only the node sees."""
    user, group = os.geteuid(), os.getegid()
    linux.unshare(linux.CLONE_NEWUSER | linux.CLONE_NEWNS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"0 {user} 1")
    Path("/proc/self/gid_map").write_text(f"0 {group} 1")
    linux.mount("tmpfs", memory, "tmpfs", data="mode=700")


async def _run_a_pod(memory: Path) -> None:
    async with PodNetwork().attach("trial") as attachment:
        mounts = [Mount(str(memory), "/dev/shm")]
        launch = Launch(["/bin/sh", "-c", ":"], {}, "/", attachment.namespaces, mounts)
        await (await Process.start(launch, memory)).wait()
