import os
from pathlib import Path

from tests.support.guides import GUIDES, Reader, guides_cluster


def test_the_guide_to_training_prints_what_it_shows(installed, tmp_path_factory, monkeypatch):
    torch = Path(installed("torch/bin/torchrun")).parent
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{torch}")

    with guides_cluster(tmp_path_factory.mktemp("guides")) as settings:
        reader = Reader(tmp_path_factory.mktemp("reader"), **settings)
        reader.follow((GUIDES / "train-on-several-nodes.md").read_text())
