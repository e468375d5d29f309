"""Whatever a parser is given, it returns a value or raises a short Problem of one line."""

from functools import partial

import orjson
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from shared.api.indexes import parse_indexes
from shared.api.quantities import parse_amount
from shared.api.times import parse_duration
from shared.errors import Problem
from shared.kube.client import parse_events
from workers.controllers.volcano_job.plugins.registry import PLUGINS

# Pieces of the grammars get further than random text does.
PIECES = [*"0179.,-+eE= \n\0٣", "99999", "9" * 70, "Ki", "m", "h", "µs", "ms", "--", "port", "true"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 600) | st.just("text"),
    lambda inner: st.lists(inner, max_size=2) | st.fixed_dictionaries({"causes": inner}),
    max_leaves=3,
)


def problem_from(parse, *arguments):
    try:
        parse(*arguments)
    except Problem as problem:
        return str(problem)
    return ""


def assert_is_clear(problem):
    assert len(problem) < 300
    assert "\n" not in problem


@pytest.mark.parametrize("parse", [partial(parse_amount, "cpu"), parse_duration, parse_indexes])
@settings(max_examples=200)
@given(text=texts)
@example(text="1" * 10**6)
@example(text="0-99999," * 10**5)
def test_formats(parse, text):
    assert_is_clear(problem_from(parse, text))


@pytest.mark.parametrize("plugin", PLUGINS.values())
@settings(max_examples=40)
@given(arguments=st.lists(texts | texts.map("--port={}".format), max_size=3))
@example(arguments=["--port=" + "1" * 10**6])
@example(arguments=["--" + "x" * 10**6])
def test_plugin_arguments(plugin, arguments):
    assert_is_clear(problem_from(plugin.from_arguments, arguments))


@settings(max_examples=100)
@given(st.dictionaries(st.sampled_from(["code", "details", "reason", "message"]), json_values))
def test_any_error_ends_a_watch_with_a_problem(status):
    line = orjson.dumps({"type": "ERROR", "object": status}) + b"\n"

    assert problem_from(list, parse_events(iter([line])))
