import orjson
import pytest

from shared.api.nesting import DEEPEST, cut_off, parse_json


def nested(depth):
    return b'{"a\\"]":[' * depth + b'"}}"' + b"]}" * depth


def test_what_is_too_deep_is_cut_off_and_its_neighbours_are_whole():
    read = parse_json(b'["[\\\\",%s,{"b":[1]},%s]' % (nested(5000), nested(3)))

    deep = cut_off(orjson.loads(nested(DEEPEST)), DEEPEST - 2)
    assert read == ["[\\", deep, {"b": [1]}, orjson.loads(nested(3))]


@pytest.mark.parametrize("text", [b"{", b"[" * 5000, b"[" * 5000 + b'"', b"[" * 5000 + b"]" * 5001])
def test_what_is_not_json_is_still_refused(text):
    with pytest.raises(orjson.JSONDecodeError):
        parse_json(text)
