"""Enters a container's namespaces, and then guards its command.

The first line of standard input is a `Launch`, which may hold secrets; the rest is the guard's.
Standard output is the command's output. Standard error closes once the command has started, or
else says why it could not.

The guard is process 1 of the container, so signals act on the command as they would on a host.
"""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from batchyard.local import guard, linux
from batchyard.local.node.rootfs import Mount, enter_root

START_ERROR_CODE = 128


class Launch(NamedTuple):
    command: Sequence[str]
    environment: dict[str, str]
    directory: str
    namespaces: Sequence[str] = ()
    """The paths of the namespaces to join. With none, the command is a plain process."""
    mounts: Sequence[Mount] = ()
    """With any, the command gets mount and PID namespaces of its own."""


def main() -> int:
    launch = Launch(*json.loads(sys.stdin.buffer.readline()))
    try:
        if launch.namespaces:
            _enter(launch)
        os.chdir(launch.directory)
        child = guard.spawn(launch.command, launch.environment)
    except (OSError, ValueError) as error:
        os.write(2, str(error).encode(errors="replace"))
        return START_ERROR_CODE
    os.dup2(1, 2)
    return guard.supervise(child)


def _enter(launch: Launch) -> None:
    for namespace in [os.open(path, os.O_RDONLY) for path in launch.namespaces]:
        linux.setns(namespace)
        os.close(namespace)
    if launch.mounts:
        linux.unshare(linux.CLONE_NEWNS | linux.CLONE_NEWPID)
    if inside := os.fork():  # Only children enter a PID namespace.
        os.close(2)
        os._exit(guard.exit_code(os.waitpid(inside, 0)[1]))
    guard.die_with_parent()
    if launch.mounts:
        mounts = [Mount(*mount) for mount in launch.mounts]
        enter_root(Path.cwd(), mounts, [launch.directory])


if __name__ == "__main__":
    os._exit(main())
