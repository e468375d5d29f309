"""`batchyard replay` on its example, and on 10,000 jobs whose figures an independent model gave."""

import json

import pytest

from tests.support.cli import Cli
from tests.support.examples import EXAMPLES, FOR_REPLAY
from tests.support.upstream import upstream_file


@pytest.mark.parametrize(
    ("policy", "mean_wait", "longest_wait", "utilization"),
    [
        ("strict", 2_388_444, 4_759_976, 0.655),
        ("best-effort", 63_773, 3_084_527, 0.912),
        ("backfill", 97_156, 1_029_731, 0.936),
    ],
)
def test_the_lublin_trace(tmp_path, policy, mean_wait, longest_wait, utilization):
    trace = upstream_file("traces/lublin_256.swf")
    with Cli(tmp_path) as cli:
        run = cli("replay", trace, "--capacity", "256", "--policy", policy, "-o", "json")

    found = json.loads(run.out)
    assert (found["meanWaitSeconds"], found["longestWaitSeconds"], found["utilization"]) == (
        pytest.approx((mean_wait, longest_wait, utilization), rel=0.01)
    )


def test_the_example(tmp_path):
    jobs, queues = (EXAMPLES / name for name in FOR_REPLAY)
    with Cli(tmp_path) as cli:
        found = json.loads(cli("replay", jobs, "--queues", queues, "-o", "json").out)

    assert (found["jobs"], found["resource"]) == (240, "nvidia.com/gpu")
    assert [each["name"] for each in found["queues"]] == ["default/speech", "default/vision"]
