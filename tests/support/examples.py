"""The manifests in examples/."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"

ALL = sorted(str(path.relative_to(EXAMPLES)) for path in EXAMPLES.rglob("*") if path.is_file())
NEEDS_PYTORCH = "pytorch/all-reduce.yaml"
"""tests/training runs this one."""
ON_THE_RAY_STAND_IN = ["ray/cluster.yaml", "ray/scheduled-job.yaml", "ray/cron-job.yaml"]
"""The integration tests of schedules run these, because real Ray is slow to start."""
ON_SEVERAL_NODES = ["placement/nodes.yaml", "placement/one-rack.yaml"]
"""tests/e2e/test_several_nodes.py runs these."""
FOR_REPLAY = ["replay/jobs.csv", "replay/queues.yaml"]
"""tests/simulation/test_replay.py replays these."""
IN_THE_GUIDES = "quota/research.yaml"
"""tests/e2e/test_guides.py runs this one."""
_ELSEWHERE = (*FOR_REPLAY, IN_THE_GUIDES, NEEDS_PYTORCH, *ON_THE_RAY_STAND_IN, *ON_SEVERAL_NODES)
ON_REAL_PODS = [name for name in ALL if name not in _ELSEWHERE]
"""tests/e2e/test_examples.py runs all the others, so a new example cannot go untested."""
