"""The system calls that Python 3.11 does not wrap."""

import ctypes
import os
from pathlib import Path

CLONE_NEWNS = 0x00020000
CLONE_NEWUTS = 0x04000000
CLONE_NEWIPC = 0x08000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000

MS_RDONLY = 0x1
MS_REMOUNT = 0x20
MS_BIND = 0x1000
MS_REC = 0x4000
MS_SLAVE = 0x80000
_MNT_DETACH = 2

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36

_libc = ctypes.CDLL(None, use_errno=True)


def prctl(option: int, value: int) -> None:
    _check("prctl", _libc.prctl(option, ctypes.c_ulong(value), 0, 0, 0))


def unshare(flags: int) -> None:
    _check("unshare", _libc.unshare(flags))


def setns(namespace: int) -> None:
    _check("setns", _libc.setns(namespace, 0))


def mount(source: Path | str, target: Path, kind: str = "", flags: int = 0, data: str = "") -> None:
    names = map(os.fsencode, (source, target, kind))
    _check(f"mount on {target}", _libc.mount(*names, ctypes.c_ulong(flags), data.encode() or None))


def unmount(target: Path) -> None:
    _check("umount", _libc.umount2(bytes(target), _MNT_DETACH))


def pivot_root(new_root: Path, put_old: Path) -> None:
    _check("pivot_root", _libc.pivot_root(bytes(new_root), bytes(put_old)))


def _check(call: str, result: int) -> None:
    if result != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{call}: {os.strerror(number)}")
