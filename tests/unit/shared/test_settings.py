import re
from pathlib import Path

import pytest

from shared.errors import Problem
from shared.kube.client import Kube
from shared.settings import Settings, settings
from shared.store.keys import queue_of
from workers.registry import CONTROLLERS


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("BATCHYARD_REDIS_URL", "http://:hunter2@localhost"),
        ("BATCHYARD_REDIS_URL", "redis://:hunter2@localhost:port"),
        ("BATCHYARD_REDIS_URL", "rediss://:hunter2@localhost/0?ssl_cert_reqs=none"),
        ("BATCHYARD_REDIS_CA_FILE", __file__),
        ("BATCHYARD_REDIS_SENTINELS", "hunter2"),
        ("BATCHYARD_LOG_LEVEL", "hunter2"),
        ("BATCHYARD_METRICS_PORT", "0"),
        ("BATCHYARD_DISABLED_CONTROLLERS", "jobs,hunter2"),
        ("BATCHYARD_DISABLED_CONTROLLERS", ",".join(CONTROLLERS)),
        ("BATCHYARD_NAMESPACES", "hunter2-*"),
        ("BATCHYARD_NAMESPACES", "hunter2 team-b"),
        ("BATCHYARD_NAMESPACES", ","),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)

    with pytest.raises(Problem, match=f"^{variable} is not valid") as raised:
        settings.__wrapped__()

    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "content", [None, "", "users: [{token: hunter2", "- hunter2", "kind: Config"]
)
def test_a_bad_kubeconfig_is_named_and_not_quoted(tmp_path, content):
    path = tmp_path / "kubeconfig"
    if content is not None:
        path.write_text(content)

    with pytest.raises(Problem, match=str(path)) as raised:
        Kube.connect(str(path))

    assert "hunter2" not in str(raised.value)


def test_the_manual_names_every_setting_and_every_celery_queue():
    docs = Path(__file__).parents[3] / "docs"
    manual = (docs / "settings.md").read_text() + (docs / "operating.md").read_text()
    names = [
        *(f"BATCHYARD_{name.upper()}" for name in Settings.model_fields),
        *map(queue_of, CONTROLLERS),
    ]

    assert [name for name in names if not re.search(rf"`{name}[`=]", manual)] == []
