"""What a watcher reads of streams that it does not hold."""

import orjson

from shared.api.resources import Json
from shared.store.scripts import Scripts


def resume_point(scripts: Scripts, stream: str) -> str | None:
    point: str | None = scripts.run("read_resume_point", stream=stream)
    return point


def cached_objects(scripts: Scripts, stream: str) -> list[Json]:
    """Only for a stream that has few."""
    return [orjson.loads(each) for each in scripts.run("read_objects", stream=stream)[1::2]]
