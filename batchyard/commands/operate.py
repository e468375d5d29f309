"""The commands that run batchyard on a cluster."""


def install() -> None:
    """Install or upgrade the CRDs. Running it again changes nothing."""
    from batchyard.install import install
    from shared.kube.client import Kube

    install(Kube.connect(), print)


def watch() -> None:
    """Watch the cluster and post its changes to Redis. A second one stands by."""
    from workers.watch.process import watch_until_signalled

    watch_until_signalled()
