"""Upstream's manifests and field lists, which are kept beside the checkout and not in it."""

from pathlib import Path

import pytest

_FOLDER = Path(__file__).resolve().parents[3] / "shared"


def upstream_file(relative):
    path = _FOLDER / relative
    if not path.exists():
        pytest.skip(f"upstream's {relative} is not in ../shared")
    return path
