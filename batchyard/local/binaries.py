"""Installs the control plane from conda-forge, once, into the user's cache folder."""

import asyncio
import fcntl
import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from shared.errors import Problem

_PACKAGES = (
    "etcd 3.4.*",
    "kubernetes-client 1.34.*",
    "kubernetes-server 1.34.*",
    "valkey-server >=8,<10",
)


def install_binaries(report: Callable[[str], None]) -> Path:
    """Returns the folder of programs. Several processes may call this at once."""
    if sys.platform != "linux":
        raise Problem("the embedded cluster needs Linux: set KUBECONFIG to use another cluster")
    notice = "Installing Kubernetes, etcd and Valkey from conda-forge into {} (170 MB)"
    return install_packages("control-plane", _PACKAGES, lambda at: report(notice.format(at)))


def install_packages(name: str, packages: Sequence[str], report: Callable[[Path], None]) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "batchyard"
    # Named for its contents, so that two releases of batchyard can share the cache.
    digest = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:8]
    prefix = cache.resolve() / f"{name}-{digest}"
    if not (prefix / "complete").exists():
        report(prefix)
        try:
            _install_once(prefix, packages)
        except Exception as error:  # The installer's errors have no common base.
            reason = " ".join(str(error).rpartition("Caused by:")[2].split())
            what = name.replace("-", " ")
            raise Problem(f"cannot install the {what} from conda-forge: {reason}") from None
    return prefix / "bin"


def _install_once(prefix: Path, packages: Sequence[str]) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted attempt left.
            asyncio.run(_download(prefix, packages))
            (prefix / "complete").touch()


async def _download(prefix: Path, packages: Sequence[str]) -> None:
    import rattler  # Large, and needed only once.

    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=prefix.parent / "repodata", show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages")
