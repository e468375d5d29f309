import pytest
import yaml

from tests.support.examples import EXAMPLES, NEEDS_PYTORCH


@pytest.mark.usefixtures("namespaces")
def test_an_all_reduce_is_restarted_to_the_right_sum_after_a_worker_is_killed(cli, ns, installed):
    manifest = yaml.safe_load((EXAMPLES / NEEDS_PYTORCH).read_text())
    for task in manifest["spec"]["tasks"]:  # This stands in for the image.
        task["template"]["spec"]["containers"][0]["command"][0] = installed("torch/bin/python")

    run = cli("submit", "--wait", "-", stdin=[manifest])

    assert run.code == 0, run.out + cli("logs", "all-reduce").out
    ns.wait_for_job("all-reduce", phase="Completed", succeeded=3, retryCount=1)
    assert [line for line in cli("logs", "all-reduce").out.splitlines() if "the sum" in line] == [
        "[all-reduce-master-0] rank 0 of 3: the sum is 6",
        "[all-reduce-worker-0] rank 1 of 3: the sum is 6",
        "[all-reduce-worker-1] rank 2 of 3: the sum is 6",
    ]
