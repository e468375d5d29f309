"""CRI-O can refuse an image that names no registry, so none that we ship may be written so."""

import re
from pathlib import Path

from workers.controllers.volcano_job.plugins.pytorch import PyTorch

ROOT = Path(__file__).parents[2]
FILES = [
    *(ROOT / name for name in ("Dockerfile", "docker-compose.yml", "deploy/chart/values.yaml")),
    *(
        path
        for folder in ("examples", "batchyard/demo")
        for path in (ROOT / folder).rglob("*.yaml")
    ),
]
QUALIFIED = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+/[^/]+/.+")


def test_every_image_names_its_registry():
    images = {
        image
        for path in FILES
        for image in re.findall(r"(?:\bimage: |BASE=)([^\s,}]+)", path.read_text())
    }

    assert len(images) > 5
    assert [
        each for each in (*images, PyTorch().wait_master_image) if not QUALIFIED.match(each)
    ] == []
