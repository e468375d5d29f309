"""What every pod's worker knows of the machine, which all the nodes share."""

from dataclasses import dataclass
from pathlib import Path

from batchyard.local.node.network import Network
from batchyard.local.node.storage import Storage
from shared.kube.client import Kube


@dataclass(frozen=True)
class Machine:
    kube: Kube
    network: Network
    storage: Storage
    disk: Path
    """Holds a folder for each pod, which survives a restart of the node."""
    memory: Path
    """Holds a folder for each pod, for what must not reach the disk, such as Secrets."""
    why_plain: str | None
    """Why pods get no namespaces, if they get none."""
