import re

from tests.support.examples import ALL, EXAMPLES


def test_every_example_begins_by_saying_what_to_run():
    for name in ALL:
        comment = re.match(r"(#.*\n){2}(?!#)", (EXAMPLES / name).read_text())
        assert comment, name
        assert re.search("`(batchyard|kubectl) ", comment[0]), name
