"""A running pod's files and address, and how to launch a container in it.

The methods block, on the disk and on the API server, so they are called in threads.
"""

import os
import shlex
import shutil
import sys
import threading
from pathlib import Path

from batchyard.local import addresses
from batchyard.local.node import hosts, volumes
from batchyard.local.node.downward import Downward
from batchyard.local.node.environment import declared_variables, expand
from batchyard.local.node.machine import Machine
from batchyard.local.node.network import Attachment
from batchyard.local.node.rootfs import Mount
from batchyard.local.node.shim import Launch
from batchyard.local.node.sources import Sources
from shared.api.resources import Json
from shared.errors import Problem

_TMP = Path("/tmp")
_OWN_PROGRAMS = str(Path(sys.executable).parent)
_HOST_PATH = os.environ.get("PATH", os.defpath)
_API_VARIABLES = {
    "KUBERNETES_SERVICE_HOST": addresses.API_SERVICE_ADDRESS,
    "KUBERNETES_SERVICE_PORT": "443",
}


class Sandbox:
    def __init__(
        self, machine: Machine, node_capacity: dict[str, str], pod: Json, attachment: Attachment
    ) -> None:
        self.pod = pod
        self.network = machine.network
        self.address = attachment.address
        self.folder: Path = machine.disk / pod["metadata"]["uid"]
        self._memory: Path = machine.memory / pod["metadata"]["uid"]
        self._machine, self._node_capacity = machine, node_capacity
        self._namespaces = attachment.namespaces
        self._sources = Sources(machine.kube, pod)
        self._volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", [])}
        self._projected: dict[str, dict[str, volumes.File]] = {}
        self._lock = threading.Lock()
        self._closed = False

    def prepare(self, container: Json) -> Launch:
        """Makes what one run of a container needs. Raises Problem if something is missing."""
        variables = declared_variables(container, self._downward(), self._sources.lookup)
        if self._namespaces:
            variables = _API_VARIABLES | variables
        words = [*container["command"], *container.get("args", [])]
        # batchyard's environment stands in for the image, so its programs are always found.
        path = f"{_OWN_PROGRAMS}:{variables.get('PATH', _HOST_PATH)}"
        scratch = self._fresh_scratch(container["name"], path)

        tmp = _TMP if self._namespaces else scratch / "tmp"
        home = str(tmp / "home")
        defaults = {"HOME": home, "HOSTNAME": hosts.hostname(self.pod)}
        if not self._namespaces:
            defaults["TMPDIR"] = str(tmp)
        return Launch(
            command=[expand(word, variables) for word in words],
            environment=defaults | variables | {"PATH": path},
            directory=container.get("workingDir") or home,
            namespaces=self._namespaces,
            mounts=self._mounts(container, scratch, variables) if self._namespaces else (),
        )

    def termination_message(self, container: str) -> str:
        with (self.folder / "scratch" / container / "termination-log").open("rb") as file:
            return file.read(4096).decode(errors="replace")

    def refresh_volumes(self) -> None:
        with self._lock:
            for name in [] if self._closed else self._projected:
                self._project(name)

    def close(self) -> None:
        """Removes all but the logs."""
        with self._lock:
            self._closed = True
            for folder in (self._memory, self.folder / "scratch", self.folder / "volumes"):
                shutil.rmtree(folder, ignore_errors=True)

    def _downward(self) -> Downward:
        return Downward(self.pod, self.address, self.network.node_address, self._node_capacity)

    def _fresh_scratch(self, container: str, path: str) -> Path:
        scratch = self.folder / "scratch" / container
        shutil.rmtree(scratch, ignore_errors=True)
        (scratch / "tmp/home").mkdir(parents=True, exist_ok=True)
        (scratch / "termination-log").write_bytes(b"")
        # A login shell, as in `bash -lc`, resets PATH and then reads this.
        (scratch / "tmp/home/.profile").write_bytes(os.fsencode(f"PATH={shlex.quote(path)}\n"))
        return scratch

    def _mounts(self, container: Json, scratch: Path, variables: dict[str, str]) -> list[Mount]:
        """Of two mounts on one path, the later one is seen."""
        (self._memory / "shm").mkdir(parents=True, exist_ok=True)
        mounts = [
            Mount(str(scratch / "tmp"), str(_TMP)),
            Mount(str(self._memory / "shm"), "/dev/shm"),
            Mount(str(scratch / "termination-log"), container["terminationMessagePath"]),
            *(Mount(folder, folder, of_host=True) for folder in _programs_under_tmp()),
        ]
        for name, text in hosts.resolver_files(self.pod, self.address).items():
            (scratch / name).write_text(text)
            mounts.append(Mount(str(scratch / name), f"/etc/{name}"))
        with self._lock:
            return mounts + [self._mount(m, variables) for m in container.get("volumeMounts", [])]

    def _mount(self, mount: Json, variables: dict[str, str]) -> Mount:
        volume = self._volumes[mount["name"]]
        source = self._provide(volume)
        if part := mount.get("subPath") or expand(mount.get("subPathExpr", ""), variables):
            root, source = source, (source / part).resolve()
            if not source.is_relative_to(root.resolve()):
                raise Problem(f"the subPath of volume {mount['name']} leads outside the volume")
            if not source.exists():
                source.mkdir(parents=True)
        claim = volume.get("persistentVolumeClaim", {})
        read_only = mount.get("readOnly") or claim.get("readOnly") or volumes.is_projection(volume)
        return Mount(str(source), mount["mountPath"], read_only, of_host="hostPath" in volume)

    def _provide(self, volume: Json) -> Path:
        name = volume["name"]
        if "hostPath" in volume:
            return _host_path(volume["hostPath"])
        if claim := volume.get("persistentVolumeClaim"):
            namespace = self.pod["metadata"]["namespace"]
            return self._machine.storage.folder_of(namespace, claim["claimName"])
        if volumes.is_projection(volume):
            return self._project(name)
        in_memory = volume["emptyDir"].get("medium") == "Memory"
        folder: Path = (self._memory if in_memory else self.folder) / "volumes" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _project(self, name: str) -> Path:
        volume, sources = self._volumes[name], self._sources
        folder = self._memory / "volumes" / name
        files = volumes.project(volume, self._downward(), sources.lookup, sources.token)
        volumes.write(folder, files, earlier=self._projected.get(name, {}))
        self._projected[name] = files
        return folder


def _host_path(spec: Json) -> Path:
    path = Path("/", spec["path"])
    if not path.exists():
        if spec.get("type") == "DirectoryOrCreate":
            path.mkdir(parents=True)
        elif spec.get("type") == "FileOrCreate":
            path.touch()
        else:
            raise Problem(f"hostPath {path} does not exist: create it, or use DirectoryOrCreate")
    return path


def _programs_under_tmp() -> list[str]:
    """What a private /tmp would hide, of Python and of the PATH."""
    names = {sys.prefix, sys.base_prefix, *sys.path, *_HOST_PATH.split(":")}
    folders = {path for name in names for path in (Path(name), Path("/", name).resolve())}
    hidden = {folder for folder in folders if _TMP in folder.parents and folder.is_dir()}
    return [str(folder) for folder in hidden if hidden.isdisjoint(folder.parents)]
