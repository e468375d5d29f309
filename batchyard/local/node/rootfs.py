"""Gives a container the host's files with its volumes on top, and changes nothing on the host.

A mount needs an existing path. To make one inside a folder of the host's, that folder is shadowed:
covered with a tmpfs into which each of its entries is bound again. The root always is.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from batchyard.local import linux

_ROOT = Path("/")
_OLD_ROOT = Path("/.host")

_Owner = Literal["pod", "host", "hostPath"]


class Mount(NamedTuple):
    source: str
    target: str
    read_only: bool = False
    of_host: bool = False
    """The source belongs to the host and not to the pod, so nothing may be created in it."""


def enter_root(staging: Path, mounts: Sequence[Mount], folders: Sequence[str]) -> None:
    """Call this in new mount and PID namespaces. `folders` are made to exist, after the mounts."""
    mounts = [mount._replace(source=os.path.realpath(mount.source)) for mount in mounts]
    linux.mount("", _ROOT, flags=linux.MS_REC | linux.MS_SLAVE)
    linux.mount("tmpfs", staging, "tmpfs", data="mode=755")
    (staging / _OLD_ROOT.name).mkdir()
    linux.pivot_root(staging, staging / _OLD_ROOT.name)
    os.chdir(_ROOT)

    tree = _Tree()
    tree.fill(_ROOT, _OLD_ROOT)
    linux.mount("proc", Path("/proc"), "proc")
    for mount in sorted(mounts, key=lambda mount: len(_real(mount.target).parts)):
        tree.attach(mount)
    for folder in folders:
        tree.create(_real(folder), is_folder=True)
    for mount in mounts:
        if mount.read_only:  # Only now, since one mount may need a path inside another.
            _make_read_only(_real(mount.target))

    # Once /dev is shadowed, the host's ptmx cannot find its terminals.
    linux.mount("devpts", Path("/dev/pts"), "devpts", data="newinstance,ptmxmode=0666")
    _bind(Path("/dev/pts/ptmx"), Path("/dev/ptmx"))
    linux.unmount(_OLD_ROOT)
    _OLD_ROOT.rmdir()


class _Tree:
    def __init__(self) -> None:
        self._owners: dict[Path, _Owner] = {}
        """For each mount point, whose files lie below it."""

    def attach(self, mount: Mount) -> None:
        source, target = _OLD_ROOT / mount.source.lstrip("/"), _real(mount.target)
        self.create(target, source.is_dir())
        _bind(source, target)
        # What was mounted below the target is now hidden.
        self._owners = {p: o for p, o in self._owners.items() if not p.is_relative_to(target)}
        self._owners[target] = "hostPath" if mount.of_host else "pod"

    def create(self, path: Path, is_folder: bool) -> None:
        lineage = [path, *path.parents]
        nearest = next(step for step in lineage if os.path.lexists(step))
        if nearest == path:
            return
        owner = next(self._owners[step] for step in lineage if step in self._owners)
        if owner == "hostPath":  # A shadow would swallow the files that are meant for the host.
            raise FileNotFoundError(f"{path} does not exist in its hostPath volume: create it")
        if owner == "host":
            self._shadow(nearest)
        path.parent.mkdir(parents=True, exist_ok=True)
        _make(path, is_folder)

    def fill(self, folder: Path, original: Path) -> None:
        self._owners[folder] = "pod"
        names = []
        with suppress(PermissionError):  # Such as /root, for another user.
            names = [entry.name for entry in original.iterdir()]
        for name in names:
            source, target = original / name, folder / name
            with suppress(FileNotFoundError, PermissionError):
                if source.is_symlink():
                    target.symlink_to(source.readlink())
                else:
                    _make(target, source.is_dir())
                    _bind(source, target)
                    self._owners.setdefault(target, "host")

    def _shadow(self, folder: Path) -> None:
        covered = os.open(folder, os.O_PATH | os.O_DIRECTORY)
        linux.mount("tmpfs", folder, "tmpfs", data="mode=755")
        self.fill(folder, Path(f"/proc/self/fd/{covered}"))
        os.close(covered)


def _real(path: str) -> Path:
    return Path(os.path.realpath(_ROOT / path))


def _make(path: Path, is_folder: bool) -> None:
    if is_folder:
        path.mkdir()
    else:
        path.touch()


def _bind(source: Path, target: Path) -> None:
    linux.mount(source, target, flags=linux.MS_BIND | linux.MS_REC)


def _make_read_only(target: Path) -> None:
    # A user namespace may not drop these flags, so they are repeated.
    kept = os.statvfs(target).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
    linux.mount("", target, flags=linux.MS_REMOUNT | linux.MS_BIND | linux.MS_RDONLY | kept)
