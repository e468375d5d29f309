import re
from pathlib import Path

from tests.support.examples import EXAMPLES, PLAIN_EXAMPLES

FILES = sorted(path for path in EXAMPLES.rglob("*") if path.is_file())


def test_every_example_is_run_by_a_test():
    sources = (path.read_text() for path in Path(__file__).parents[1].rglob("test_*.py"))
    named = {EXAMPLES / name for text in sources for name in re.findall(r'example\("(.+?)"', text)}

    assert set(FILES) == {*PLAIN_EXAMPLES, *named}


def test_every_example_begins_by_saying_what_to_run():
    for path in FILES:
        comment = re.match(r"(#.*\n){2}(?!#)", path.read_text())
        assert comment, path
        assert re.search("`(batchyard|kubectl) ", comment[0]), path
