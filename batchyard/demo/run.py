"""Brings a cluster up in a temporary folder, plays the scenes, and removes it all."""

import signal
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from batchyard.connection import Connection
from batchyard.demo.restart import RESTART
from batchyard.demo.stage import Scene, Stage
from batchyard.local.cluster import Cluster
from batchyard.local.interrupts import interrupt_once
from batchyard.text import Styled, show, show_wrapped
from shared.errors import Problem
from shared.kube.client import Kube

SCENES = (RESTART,)

_SCENE_SECONDS = 180


def run_demo() -> None:
    interrupt_once()
    _heading(
        "Starting a throwaway Kubernetes cluster",
        "The control plane is the real one. The node ignores images, and runs each container's"
        " command on this machine.",
    )
    with (
        TemporaryDirectory(prefix="batchyard-demo-") as folder,
        Cluster(Path(folder, "cluster"), report=lambda line: show(Styled(line, "dim"))) as cluster,
        closing(Connection(Kube.connect(str(cluster.kubeconfig)), str(cluster.kubeconfig))) as link,
    ):
        try:
            for number, scene in enumerate(SCENES):
                stage = Stage(link, Path(folder, f"scene-{number}"), not cluster.why_plain)
                stage.folder.mkdir()
                _play(scene, stage)
        finally:
            show()
            _heading("Stopping the cluster, and removing its files")
    show()
    show("Next: `batchyard up --detach`, then `batchyard submit FILE --wait`.")


def _play(scene: Scene, stage: Stage) -> None:
    def give_up(*_: object) -> None:
        raise Problem(f"the scene did not end within {_SCENE_SECONDS} s")

    show()
    _heading(scene.title, scene.story)
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_SCENE_SECONDS)
    try:
        scene.play(stage)
    finally:
        signal.alarm(0)


def _heading(title: str, story: str = "") -> None:
    show(Styled(f"== {title}", "bold"))
    if story:
        show_wrapped(text=story)
        show()
