"""Goes through the names in the object cache, a page at a time, so that Redis is not blocked."""

from collections.abc import Iterator

from shared.store.scripts import Scripts


def scan_names(scripts: Scripts, stream: str) -> Iterator[str]:
    """Those of a stream's cached objects. One may come twice."""
    cursor = "0"
    while True:
        cursor, names = scripts.run("cached_names", stream=stream, cursor=cursor)
        yield from names
        if cursor == "0":
            return
