"""Everything that a release offered is still offered. These tests need no cluster."""

import pytest

from tests.released import records, surface
from tests.support.chart import template
from tests.support.cli import Cli

every_release = pytest.mark.parametrize("release", records.RELEASES)


def test_the_records_are_found():
    assert "0.1.0" in records.RELEASES


@every_release
@pytest.mark.parametrize("topic", surface.TOPICS)
def test_nothing_is_withdrawn(release, topic):
    assert records.withdrawn(records.read(release, topic), surface.TOPICS[topic]()) == []


@every_release
def test_the_chart_takes_a_copy_of_the_released_values(release):
    """People keep such a copy, and its worker pools name no queue that was added later."""
    values = records.read(release, "chart-defaults")
    values["image"]["repository"] = "example.com/batchyard"
    values["redis"]["passwordSecret"] = "redis"

    result = template(values)

    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "disabled",
    [
        "jobs,cronjobs",
        "quota,batch,volcano-queues",
        "rayclusters,rayjobs,raycronjobs",
        "cronjobs,batch,volcano-queues,raycronjobs",
    ],
)
def test_released_lists_of_disabled_controllers_are_still_valid(disabled, tmp_path):
    """A new controller that needs one of these must not make the list an error."""
    with Cli(tmp_path, BATCHYARD_DISABLED_CONTROLLERS=disabled) as cli:
        result = cli("install", "--dry-run", "--mutating-policy", "none")
        assert result.code == 0, result.err


def test_the_comparison_allows_additions_and_names_each_removal_and_change():
    recorded = {"get": {"--output": ["-o", "=json"], "--watch": ["flag"]}, "logs": {}}
    grown = {"get": {"--output": ["-o", "=json", "=yaml"], "--watch": ["flag"]}, "logs": {"-f": []}}
    broken = {"get": {"--output": ["=json"], "--watch": ["text"]}}

    assert records.withdrawn(recorded, grown) == []
    assert records.withdrawn(recorded, broken) == [
        "get > --output > -o",
        "get > --watch > flag",
        "logs",
    ]
