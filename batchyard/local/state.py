"""The folder that holds an embedded cluster. Every later release must be able to open it.

Format 1:

    format      the number 1
    lock        its owner's process id, locked for as long as any process of the cluster lives
    etcd/       the cluster's objects, as etcd 3.4 stores them
    keys/       ca.crt, ca.key and service-account.key, in PEM
    pods/UID/   a pod's volumes and container logs
    volumes/    a folder for each PersistentVolume, by its name
    logs/       one file per component
    kubeconfig  rewritten at each start, since ports and tokens change
    run/        emptied at each start
"""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shared.errors import Problem

FORMAT = "1"
_LOCK_ATTEMPTS = 20


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.etcd = path / "etcd"
        self.keys = path / "keys"
        self.pods = path / "pods"
        self.volumes = path / "volumes"
        self.run = path / "run"
        self.kubeconfig = path / "kubeconfig"
        self.settings = self.run / "settings.json"
        self.nodes = self.run / "nodes.json"

    def log(self, component: str) -> Path:
        return self.path / "logs" / f"{component}.log"

    def in_use(self) -> bool:
        try:
            with (self.path / "lock").open() as lock:
                return not _try_lock(lock.fileno(), fcntl.LOCK_SH)
        except OSError:
            return False

    def owner(self) -> int | None:
        """The process that started the running cluster."""
        text = (self.path / "lock").read_text().strip()
        return int(text) if text.isdigit() and self.in_use() else None

    @contextmanager
    def acquire(self) -> Iterator[int]:
        """Prepares the folder for one cluster. It is in use while the yielded file is open."""
        try:
            self._check_format()
            lock = (self.path / "lock").open("a")
        except OSError as error:
            raise Problem(
                f"cannot keep the embedded cluster in {self.path}: {error.strerror}; "
                "set BATCHYARD_HOME to another folder"
            ) from None
        with lock:
            self._lock(lock.fileno())
            lock.truncate(0)
            print(os.getpid(), file=lock, flush=True)
            shutil.rmtree(self.run, ignore_errors=True)
            for folder in (self.etcd, self.keys, self.pods, self.run, self.path / "logs"):
                folder.mkdir(mode=0o700, exist_ok=True)
            yield lock.fileno()

    def _check_format(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = self.path / "format"
        if not any(self.path.iterdir()):
            marker.write_text(f"{FORMAT}\n")
        elif not marker.is_file():
            raise Problem(
                f"{self.path} holds other files than an embedded cluster's: "
                "set BATCHYARD_HOME to a new or empty folder"
            )
        if (found := marker.read_text(errors="replace").strip()) != FORMAT:
            raise Problem(
                f"the embedded cluster in {self.path} has format {found[:20]!r}, and this release "
                f"reads format {FORMAT}: upgrade batchyard, or set BATCHYARD_HOME to another folder"
            )

    def _lock(self, lock: int) -> None:
        # `in_use` holds the lock for an instant, and a killed cluster for little longer.
        for _ in range(_LOCK_ATTEMPTS):
            if _try_lock(lock, fcntl.LOCK_EX):
                return
            time.sleep(0.1)
        raise Problem(f"a cluster is already running in {self.path}: stop it with `batchyard down`")


def home() -> StateFolder:
    """The user's own cluster: BATCHYARD_HOME, else the usual place for a program's state."""
    states = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    path = os.environ.get("BATCHYARD_HOME") or f"{states}/batchyard"
    return StateFolder(Path(path).expanduser().resolve())


def running_kubeconfig() -> Path | None:
    """The kubeconfig of the user's own cluster, if that is running."""
    state = home()
    return state.kubeconfig if state.in_use() else None


def settings_of_cluster(kubeconfig: str | None) -> dict[str, str]:
    """If this is a running embedded cluster's kubeconfig: the variables that its processes have."""
    state = StateFolder(Path(kubeconfig or "").expanduser().parent)
    with suppress(OSError):
        if kubeconfig and Path(kubeconfig).name == state.kubeconfig.name and state.in_use():
            return dict(json.loads(state.settings.read_text()))
    return {}


def write_private(path: Path, text: str) -> None:
    """Writes a file that only its owner can read, and that nobody sees half written."""
    draft = path.with_name(f".{path.name}.new")
    draft.touch(mode=0o600)
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def _try_lock(file: int, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
