import pytest

TRAIN = """\
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
print(f"rank {dist.get_rank()} of {dist.get_world_size()}: the sum is {total}")
dist.destroy_process_group()
"""


@pytest.mark.usefixtures("namespaces")
def test_torchrun_does_an_all_reduce_on_two_nodes_with_no_flags(cli, installed):
    (cli.folder / "train.py").write_text(TRAIN)
    torchrun = installed("torch/bin/torchrun")  # This stands in for the image.

    run = cli("run", "--name", "t", "--nodes", "2", "--workdir", ".", "--", torchrun, "train.py")

    assert run.code == 0, run.out + run.err
    assert sorted(line for line in run.out.splitlines() if "the sum" in line) == [
        "[t-main-0/main] rank 0 of 2: the sum is 3",
        "[t-main-1/main] rank 1 of 2: the sum is 3",
    ]
