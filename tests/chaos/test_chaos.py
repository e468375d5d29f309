import subprocess
import sys

import pytest


@pytest.mark.timeout(900)
def test_no_fault_loses_repeats_or_resurrects_work(pytestconfig):
    command = [sys.executable, "-m", "tests.chaos", "--short"]

    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
