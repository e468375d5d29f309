"""The completion script, in a real bash."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from shared.api.volcano.job import JOB
from tests.support.cli import Cli
from tests.support.jobs import job

CONTEXT = "arn:aws:eks:me@prod"
# Bash hands a completion function what follows the last of its word breaks.
PRESS_TAB = """
    source "$1"
    COMP_LINE=$2 COMP_POINT=${#2}
    _batchyard batchyard "${2##*[ :=]}"
    printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture(scope="module")
def complete(plane, tmp_path_factory):
    folder = tmp_path_factory.mktemp("completion")
    config = yaml.safe_load(plane.kubeconfig.read_text())
    config["current-context"] = config["contexts"][0]["name"] = CONTEXT
    (folder / "config").write_text(yaml.safe_dump(config))
    cli = Cli(folder, KUBECONFIG=folder / "config")
    (folder / "script").write_text(cli("completion", "bash").out)
    environment = cli.environment | {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}

    def complete(line):
        command = ["bash", "--norc", "-c", PRESS_TAB, "bash", folder / "script", line]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert not done.stderr
        return done.stdout.split()

    return complete


def test_commands_flags_and_contexts_are_completed(complete):
    assert complete("batchyard su") == ["submit", "suspend"]
    assert complete("batchyard queues --w") == ["--watch"]
    assert complete("batchyard get --context arn:aws:e") == ["eks:me@prod"]


def test_names_come_from_the_chosen_cluster_and_namespace(complete, ns):
    ns.create(JOB, job())

    assert complete(f"batchyard get --namespace={ns.name[:-1]}") == [ns.name]
    assert complete(f"batchyard --context {CONTEXT} -n {ns.name} logs ") == ["train"]
    assert complete(f"batchyard delete -n {ns.name} vj/t") == ["vj/train"]
    assert complete("batchyard logs --context absent ") == []
