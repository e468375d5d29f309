"""Runs one command, and sees to it that nothing the command starts is left behind.

Standard input is a pipe from the guard's owner, and each byte on it is a signal for the command.
The kernel closes that pipe however the owner dies, and the guard then kills the command. When the
command has ended, the guard kills its descendants and exits with its code, or 128 plus its signal.

One guard runs per process, so this module imports little.
"""

import os
import select
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from batchyard.local import linux

_OWNER = 0


def spawn(command: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)  # Orphans become our children, not init's.
    return subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=_prepare_child,
    )


def _prepare_child() -> None:
    die_with_parent()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)  # `nohup` and `&` make every descendant ignore these.


def die_with_parent() -> None:
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)


def supervise(child: subprocess.Popen[bytes]) -> int:
    signals, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)  # The wake-up pipe gets the number.

    while (status := _reap(child.pid)) is None:
        for source in select.select([_OWNER, signals], [], [])[0]:
            for received in os.read(source, 64) or [signal.SIGKILL]:
                if received != signal.SIGCHLD:
                    os.kill(child.pid, received)
    _kill_descendants()
    return exit_code(status)


def exit_code(wait_status: int) -> int:
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code


def _reap(command: int) -> int | None:
    """Collects the children that have ended, and returns the command's status if it is one."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == 0:
            return None
        if pid == command:
            return status


def _kill_descendants() -> None:
    """Kills one generation at a time, each of which leaves the next to us."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                children = _children()
                for pid in children:
                    os.kill(pid, signal.SIGKILL)
                for pid in children:
                    os.waitpid(pid, 0)


def _children() -> list[int]:
    children = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It ended meanwhile.
            _state, parent, *_ = (process / "stat").read_bytes().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                children.append(int(process.name))
    return children


if __name__ == "__main__":
    sys.exit(supervise(spawn(sys.argv[1:], os.environ)))
