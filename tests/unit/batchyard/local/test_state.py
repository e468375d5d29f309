import os

import pytest

from batchyard.local.capacity import parse_capacity
from batchyard.local.state import home, running_kubeconfig
from shared.errors import Problem


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHYARD_HOME", str(tmp_path / "home"))
    return home()


def test_a_cluster_counts_as_running_only_while_claimed(state):
    assert running_kubeconfig() is None
    with state.acquire():
        assert (running_kubeconfig(), state.owner()) == (state.kubeconfig, os.getpid())
    assert (running_kubeconfig(), state.owner()) == (None, None)


def test_only_run_is_emptied_between_starts(state):
    with state.acquire():
        (state.run / "socket").touch()
        (state.etcd / "data").touch()
    with state.acquire():
        assert [(state.run / "socket").exists(), (state.etcd / "data").exists()] == [False, True]
    assert (state.path / "format").read_text() == "1\n"


def test_a_later_format_is_refused_untouched(state):
    state.run.mkdir(parents=True)
    (state.path / "format").write_text("2\n")
    with pytest.raises(Problem, match=r"has format '2'.*upgrade batchyard"), state.acquire():
        pass
    assert sorted(path.name for path in state.path.iterdir()) == ["format", "run"]


def test_a_file_in_place_of_the_folder_is_named(state):
    state.path.touch()
    with pytest.raises(Problem, match="set BATCHYARD_HOME"), state.acquire():
        pass


def test_capacity_settings_combine():
    assert parse_capacity(["cpu=1", "cpu=2.5, memory=64Gi", "nvidia.com/gpu=4"]) == {
        "cpu": "2.5",
        "memory": "64Gi",
        "nvidia.com/gpu": "4",
    }


@pytest.mark.parametrize(
    ("setting", "hint"),
    [
        ("gpu=4", "nvidia.com/gpu=4"),
        ("", "names no resource"),
        ("cpu", "needs a quantity"),
        ("cpu=-1", "needs a quantity"),
        ("memory=8GB", "memory=64Gi"),
        ("nvidia.com/gpu=0.5", "whole number"),
    ],
)
def test_a_bad_capacity_shows_a_good_one(setting, hint):
    with pytest.raises(Problem, match=hint):
        parse_capacity([setting])
