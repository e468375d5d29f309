"""tests/unit/test_compatibility.py checks that these scenarios leave no field out."""

from functools import cache

import pytest

from tests.simulation.fields.catalog import SCENARIOS
from tests.simulation.fields.world import effects
from tests.simulation.quick_redis import QuickRedis
from tests.simulation.seeds import redis_server


@pytest.fixture(scope="module")
def makes_a_difference():
    with redis_server() as socket:
        redis = QuickRedis(socket, 0)

        @cache
        def unchanged(name):
            return effects(redis, SCENARIOS[name], SCENARIOS[name].subject)

        def compare(name, path, value):
            scenario = SCENARIOS[name]
            return effects(redis, scenario, scenario.subject_with(path, value)) != unchanged(name)

        yield compare


@pytest.mark.parametrize(
    ("name", "path"), [(name, path) for name, each in SCENARIOS.items() for path in each.changes]
)
def test_changing_a_field_changes_what_happens(makes_a_difference, name, path):
    assert makes_a_difference(name, path, SCENARIOS[name].changes[path])


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_field_that_nothing_reads_changes_nothing(makes_a_difference, name):
    """Otherwise every change in this scenario would pass, whatever the controllers made of it."""
    parent = "spec." if "spec" in SCENARIOS[name].subject else ""

    assert not makes_a_difference(name, f"{parent}warpFactor", 9)
