import re
import shlex
import subprocess
import sys

import pytest


@pytest.fixture
def simulate(pytestconfig):
    def run(flags):
        command = [sys.executable, "-m", "tests.simulation", *shlex.split(flags)]
        return subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)

    return run


@pytest.mark.timeout(900)
def test_every_seed_keeps_every_promise(simulate):
    result = simulate("--seeds 200")

    assert result.stdout.endswith("200 passed, 0 failed\n"), result.stdout + result.stderr


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("sabotage", "story", "complaint"),
    [
        ("no-fence", "jobs", "pod|retry|never settled"),
        ("workers-write-the-cache", "jobs", "Redis still holds"),
        ("forget-on-a-timeout", "quota", "exceeds the quota|ClusterQueue"),
        ("overlook-bookings", "nodes", "booked twice"),
        ("free-quota-early", "batch", "still uses"),
        ("overlook-stopping-pods", "pods", "running pods exceed quota"),
        ("overlook-pods", "jobset", "running pods exceed quota"),
    ],
)
def test_sabotage_is_caught_and_its_seed_replays(simulate, sabotage, story, complaint):
    found = simulate(f"--sabotage {sabotage} --story {story} --seeds 500 --max-failures 1")

    report = re.search(r"(.*)\n    python -m tests.simulation (--replay .*)", found.stdout)
    assert report, found.stdout + found.stderr
    assert re.search(complaint, report[1])
    assert report[0] in simulate(report[2]).stdout


def test_a_seed_has_one_history(simulate):
    first, second = (simulate("--replay 1").stdout for _ in range(2))

    assert "FAULT" in first
    assert first == second
