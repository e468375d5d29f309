from tests.support.kubeconfigs import machine, network  # noqa: F401
