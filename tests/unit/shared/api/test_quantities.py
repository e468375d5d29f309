import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shared.api.quantities import format_amount, parse_amount
from shared.errors import Problem


@pytest.mark.parametrize(
    ("resource", "quantity", "amount"),
    [
        ("cpu", 2, 2000),
        ("cpu", 0.1, 100),
        ("cpu", "1.1", 1100),
        ("cpu", "100u", 1),
        ("cpu", "1E", 10**21),
        ("cpu", "1E3", 10**6),
        ("cpu", "-.5", -500),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "9007199254740993", 2**53 + 1),
        ("memory", "1500m", 2),
    ],
)
def test_amounts_are_exact_and_rounded_up(resource, quantity, amount):
    assert parse_amount(resource, quantity) == amount


@pytest.mark.parametrize("text", ["", "1K", "NaN", "1 Gi", "1e999999", "9" * 65, "1\n", None, True])
def test_anything_else_is_refused(text):
    with pytest.raises(Problem, match="is not a quantity"):
        parse_amount("cpu", text)


@pytest.mark.parametrize(
    ("resource", "text"),
    [("cpu", "1500m"), ("cpu", "2000"), ("cpu", "1E"), ("memory", "36Gi"), ("memory", "0")],
)
def test_amounts_are_written_as_people_write_them(resource, text):
    assert format_amount(resource, parse_amount(resource, text)) == text


@settings(max_examples=50)
@given(st.sampled_from(["cpu", "memory", "pods"]), st.integers(0, 2**70))
def test_formatting_loses_nothing(resource, amount):
    assert parse_amount(resource, format_amount(resource, amount)) == amount
