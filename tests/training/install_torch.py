"""Installs a CPU build of PyTorch into the folder that is named.

PyPI's build for Linux needs gigabytes of CUDA libraries, so this one is conda-forge's.
"""

import asyncio
import sys
from pathlib import Path

import rattler

PACKAGES = ("pytorch 2.13.* cpu_generic*", "python 3.12.*")


async def install(prefix):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=machine)
    await rattler.install(records, Path(prefix).resolve(), show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
