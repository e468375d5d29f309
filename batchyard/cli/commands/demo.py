"""The command that shows what batchyard does."""


def demo() -> None:
    """Watch batchyard run jobs on a throwaway cluster, which is removed afterwards."""
    from batchyard.demo.run import run_demo

    run_demo()
