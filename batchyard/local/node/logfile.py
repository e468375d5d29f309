"""The log of one run of a container, in the kubelet's format.

Each line is `TIME TAG TEXT`. The tag is F if the container ended the line, and P if it had not.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

_ROTATE_BYTES = 10 << 20
_LONGEST_LINE = 16 << 10


def stamp(moment: datetime) -> bytes:
    """Of fixed width, so that stamps compare as the times do."""
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z").encode()


async def record(output: asyncio.StreamReader, path: Path) -> None:
    """Copies a container's output until it ends. Only the last 10 to 20 MiB are kept."""
    rest = b""
    while chunk := await output.read(1 << 16):
        *lines, rest = (rest + chunk).split(b"\n")
        _append(path, b"F", lines)
        if len(rest) >= _LONGEST_LINE:
            _append(path, b"P", [rest])
            rest = b""
        await asyncio.sleep(0)  # A container that never pauses must not hold up the others.
    _append(path, b"P", [rest] if rest else [])


def _append(path: Path, tag: bytes, lines: list[bytes]) -> None:
    if not lines:
        return
    prefix = b"%s %s " % (stamp(datetime.now(UTC)), tag)
    with suppress(OSError):  # On a full disk the log suffers, and the container runs on.
        if path.exists() and path.stat().st_size > _ROTATE_BYTES:
            path.replace(_older(path))
        with path.open("ab") as file:
            file.write(prefix + (b"\n" + prefix).join(lines) + b"\n")


def _older(path: Path) -> Path:
    return path.with_suffix(".log.1")


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    _older(path).unlink(missing_ok=True)


async def read(
    path: Path, tail: int | None = None, more_to_come: Callable[[], bool] = lambda: False
) -> AsyncIterator[list[bytes]]:
    """Yields the lines so far, or the last `tail`, and then new ones for as long as asked.

    Writers run on the same event loop, so a file never ends in half a line.
    """
    lines = _older(path).read_bytes().split(b"\n")[:-1] if _older(path).exists() else []
    while path.exists():
        with path.open("rb") as file:
            lines += _new_lines(file)
            yield lines if tail is None else lines[max(len(lines) - tail, 0) :]
            lines, tail = [], None
            while more_to_come() and _is_current(file, path):
                await asyncio.sleep(0.1)
                yield _new_lines(file)
            rotated = not _is_current(file, path)
            yield _new_lines(file)
            if not rotated:
                return


def _new_lines(file: BinaryIO) -> list[bytes]:
    return file.read().split(b"\n")[:-1]


def _is_current(file: BinaryIO, path: Path) -> bool:
    return path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat())


def render(lines: list[bytes], since: bytes = b"", timestamps: bool = False) -> bytes:
    """Gives back what the container wrote."""
    parts, line_start = [], True
    for line in lines:
        time, _, rest = line.partition(b" ")
        if time >= since:
            if timestamps and line_start:
                parts.append(time + b" ")
            line_start = rest.startswith(b"F")
            parts.append(rest[2:] + b"\n" if line_start else rest[2:])
    return b"".join(parts)
