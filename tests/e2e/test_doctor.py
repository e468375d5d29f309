from tests.support.cli import Cli
from tests.support.waiting import eventually


def test_the_embedded_cluster_is_healthy_by_its_own_settings(cluster, tmp_path):
    cli = Cli(tmp_path, KUBECONFIG=cluster.kubeconfig, BATCHYARD_NAMESPACES="meant-for-another")

    def healthy():
        run = cli("doctor")
        assert run.code == 0, run.out
        return run.out

    rows = [line.split()[:2] for line in eventually(healthy).splitlines()]
    assert rows[-4:] == [["ok", check] for check in ("redis", "watch", "workers", "beat")]
