"""Real training tools on the embedded cluster. `make test-training` installs them and runs this."""

from pathlib import Path

import pytest

from tests.e2e.conftest import cli, cluster, namespaces, ns  # noqa: F401


@pytest.fixture
def installed():
    def program(relative):
        path = Path(__file__).parents[2] / ".venv" / relative
        assert path.exists(), f"{path} is missing: run `make test-training`"
        return str(path)

    return program
