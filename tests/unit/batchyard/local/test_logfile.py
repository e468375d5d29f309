import asyncio

from hypothesis import given
from hypothesis import strategies as st

from batchyard.local.node import logfile


async def write(path, data):
    output = asyncio.StreamReader()
    output.feed_data(data)
    output.feed_eof()
    await logfile.record(output, path)


async def read(path, **options):
    return b"".join([logfile.render(lines) async for lines in logfile.read(path, **options)])


@given(st.lists(st.sampled_from([b"\n", b"\r", b" ", b"F", b"\xff\0", b"x" * 40_000]), max_size=9))
def test_any_output_comes_back_as_written(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.log"
    logfile.remove(path)
    asyncio.run(write(path, b"".join(pieces)))
    assert asyncio.run(read(path)) == b"".join(pieces)


def test_tail(tmp_path):
    path = tmp_path / "0.log"
    asyncio.run(write(path, b"1\n2\n3\n"))
    tails = [asyncio.run(read(path, tail=count)) for count in (0, 2, 4)]
    assert tails == [b"", b"2\n3\n", b"1\n2\n3\n"]


def test_since_and_timestamps():
    lines = [b"T1 F old", b"T2 P half", b"T3 F way"]
    assert logfile.render(lines, since=b"T2", timestamps=True) == b"T2 halfway\n"


def test_a_follower_misses_nothing_when_the_log_rotates(tmp_path, monkeypatch):
    monkeypatch.setattr(logfile, "_ROTATE_BYTES", 1)
    path, pending = tmp_path / "0.log", [b"2\n", b"3\n"]

    async def follow():
        await write(path, b"1\n")
        seen = b""
        async for lines in logfile.read(path, more_to_come=lambda: bool(pending)):
            seen += logfile.render(lines)
            if lines and pending:
                await write(path, pending.pop(0))
        return seen

    assert asyncio.run(follow()) == b"1\n2\n3\n"
    assert asyncio.run(read(path)) == b"2\n3\n"
