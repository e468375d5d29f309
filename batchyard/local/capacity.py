"""What the node offers the scheduler. Nothing holds a process to it."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from shared.errors import Problem

_PODS = 250
_NAME = re.compile(
    r"cpu|memory|ephemeral-storage|pods|hugepages-\d+[KMG]i"
    r"|[a-z0-9]([a-z0-9.-]*[a-z0-9])?/[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
)
_QUANTITY = re.compile(r"[0-9]{1,18}(\.[0-9]+)?([mkMGTPE]|[KMGTPE]i)?")
_COUNT = re.compile(r"[0-9]{1,18}([kMGTPE]|[KMGTPE]i)?")


def parse_capacity(settings: Iterable[str]) -> dict[str, str]:
    """Reads settings such as `cpu=8` and `memory=64Gi,nvidia.com/gpu=4`."""
    capacity = {}
    for pair in (pair.strip() for setting in settings for pair in setting.split(",")):
        name, _, amount = pair.partition("=")
        if not _NAME.fullmatch(name):
            raise Problem(
                f"capacity {pair!r} names no resource: write cpu, memory, ephemeral-storage, pods "
                "or a name with a domain, as in nvidia.com/gpu=4"
            )
        if name == "pods" or "/" in name:
            if not _COUNT.fullmatch(amount):
                raise Problem(f"capacity {pair!r} needs a whole number, as in {name}=4")
        elif not _QUANTITY.fullmatch(amount):
            raise Problem(f"capacity {pair!r} needs a quantity, as in cpu=8 or memory=64Gi")
        capacity[name] = amount
    return capacity


def machine_capacity(disk: Path) -> dict[str, str]:
    return {
        "cpu": str(len(os.sched_getaffinity(0))),
        "memory": f"{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') >> 20}Mi",
        "ephemeral-storage": f"{shutil.disk_usage(disk).total >> 20}Mi",
        "pods": str(_PODS),
    }
