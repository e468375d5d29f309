"""Programs that only tests need, from conda-forge."""

from batchyard.local.binaries import install_packages


def program(name, package):
    """The path of a program, given its package as in `kubernetes-helm 3.*`."""
    return install_packages(name, [package], print) / name
