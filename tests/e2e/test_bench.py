"""Nothing else runs the benchmarks, so one is run here to show that they still work."""

import re
import subprocess
import sys
from pathlib import Path


def test_a_measure_is_taken_and_drawn(tmp_path):
    plot = tmp_path / "plot.svg"
    command = [sys.executable, "-m", "bench", "pod-latency", "--rounds=1", f"--plot={plot}"]

    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    [verdict] = re.findall(r"^[\d.]+ times, for at most .*$", run.stdout, re.MULTILINE)
    assert verdict in plot.read_text()
