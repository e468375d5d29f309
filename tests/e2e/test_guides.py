"""The README's five commands and the guides, run from their own text on one cluster."""

from importlib.util import find_spec

import pytest

from batchyard.install.other_operators import DEPLOYMENT, WEBHOOK_CONFIGURATIONS
from batchyard.local.control_plane import ControlPlane
from shared.api.kueue import cluster_queue
from shared.api.resources import NAMESPACE
from tests.support import jobs
from tests.support.guides import GUIDES, ROOT, Reader, blocks, guides_cluster
from tests.support.predecessors import STOPPED, put_their_crd, webhook

WITH_TESTS_OF_THEIR_OWN = {
    "README.md",
    "choose-a-policy.md",
    "move-to-batchyard.md",
    "train-on-several-nodes.md",  # It needs PyTorch, so tests/training follows it.
}
OTHERS = sorted({page.name for page in GUIDES.glob("*.md")} - WITH_TESTS_OF_THEIR_OWN)
TRYING, TAKING_OVER = (GUIDES / "move-to-batchyard.md").read_text().split("## Take over the")


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    with guides_cluster(tmp_path_factory.mktemp("guides")) as settings:
        yield settings


def test_the_readme_runs_a_script_in_a_queue_in_five_commands(settings, tmp_path):
    _, text = blocks((ROOT / "README.md").read_text())[0]
    setup, activate, *others = text.splitlines()
    (tmp_path / "project").mkdir()
    (tmp_path / "project/train.py").write_text("print('my own script')")
    reader = Reader(tmp_path, BATCHYARD_HOME=settings["BATCHYARD_HOME"])

    # The first two made the environment of this test, and the fixture has run the third.
    assert (setup, activate) == ("make setup", ". .venv/bin/activate")
    up, submit, run = others
    assert up.partition("  #")[0].strip() in (GUIDES / "README.md").read_text()
    assert reader.run(submit)[0] == 0
    code, printed = reader.run(run)

    assert code == 0, printed
    assert "my own script\n" in printed
    assert " Completed " in reader.run("batchyard get --queue research")[1]
    tidy = f"batchyard delete --all && kubectl --kubeconfig {settings['KUBECONFIG']} delete -f"
    assert reader.run(f"{tidy} examples/quota/research.yaml")[0] == 0


@pytest.mark.parametrize("name", OTHERS)
def test_a_guide_prints_what_it_shows(name, settings, tmp_path):
    if "ray" in name and not find_spec("ray"):
        pytest.skip("the ray extra is not installed")

    Reader(tmp_path, **settings).follow((GUIDES / name).read_text())


def test_choosing_a_policy_needs_no_cluster(tmp_path):
    Reader(tmp_path).follow((GUIDES / "choose-a-policy.md").read_text())


def test_trying_manifests_before_a_move(settings, tmp_path):
    Reader(tmp_path, **settings).follow(TRYING)


def test_taking_over_from_kueue_and_going_back(tmp_path):
    with ControlPlane(tmp_path / "plane") as plane:
        put_kueues_objects(plane.kube)

        Reader(tmp_path, KUBECONFIG=plane.kubeconfig).follow(TAKING_OVER)


def put_kueues_objects(kube):
    """No controller manager runs here, so the Deployment gets no pod."""
    put_their_crd(kube, cluster_queue.DEFINITION, ["v1beta2"], "v1beta2")
    mutating, name = WEBHOOK_CONFIGURATIONS[0], "kueue-mutating-webhook-configuration"
    webhook(kube, mutating, name, "mjob.kb.io", "batch", "jobs", STOPPED)
    kube.create(NAMESPACE, {"metadata": {"name": "kueue-system"}})
    labels = {"app": "kueue"}
    template = jobs.task(pod={"restartPolicy": "Always"})["template"]
    template["spec"]["containers"][0]["image"] = "example.com/kueue/kueue:v0.19.0"
    template["metadata"] = {"labels": labels}
    metadata = {"name": "kueue-controller-manager", "namespace": "kueue-system"}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    kube.create(DEPLOYMENT, {"metadata": metadata, "spec": spec})
