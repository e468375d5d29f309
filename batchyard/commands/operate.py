"""The commands that run batchyard on a cluster."""

from batchyard.commands.options import Context, Kubeconfig


def install(context: Context = None, kubeconfig: Kubeconfig = None) -> None:
    """Install or upgrade the CRDs. Running it again changes nothing."""
    from batchyard.connection import connect
    from batchyard.install import install

    install(connect(kubeconfig, context).kube, print)


def watch() -> None:
    """Watch the cluster and post its changes to Redis. A second one stands by."""
    from workers.watch.process import watch_until_signalled

    watch_until_signalled()
