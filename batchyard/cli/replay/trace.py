"""Reads a trace from a file or from standard input."""

import gzip
import json
import re
import sys
import zlib
from io import BytesIO
from pathlib import Path

from batchyard.cli.replay.csv_trace import read_csv
from batchyard.cli.replay.swf_trace import read_swf
from batchyard.cli.replay.trace_job import BadLine, Trace
from shared.errors import Problem

MAX_MIB = 256
_MAX_SIZE = MAX_MIB * 2**20
_SWF_RECORD = re.compile(r"^[ \t]*\d+([ \t]+-?[\d.]+){4}", re.MULTILINE)
_SWF_COMMENT = re.compile(r"^[ \t]*;.*", re.MULTILINE)


def read_trace(path: str) -> Trace:
    try:
        if path == "-":
            return parse_trace(sys.stdin.buffer.read(_MAX_SIZE + 1), "stdin")
        with Path(path).open("rb") as stream:
            return parse_trace(stream.read(_MAX_SIZE + 1), path)
    except (OSError, EOFError, zlib.error) as error:
        raise Problem(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from None


def parse_trace(data: bytes, name: str) -> Trace:
    """The jobs are in order of submission, and those of one second in the file's order."""
    if name.endswith(".gz"):
        data = gzip.GzipFile(fileobj=BytesIO(data)).read(_MAX_SIZE + 1)
    if len(data) > _MAX_SIZE:
        raise Problem(f"{name} is larger than {MAX_MIB} MiB: replay a part of it")
    if data.startswith(b"PK\x03\x04"):
        raise Problem(f"{name} is a workbook or a ZIP archive: save the jobs as CSV")
    text = re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data), "replace"))
    # The first line of a CSV is a header or a title, and never a row of numbers.
    is_swf = ".swf" in Path(name.lower()).suffixes or _SWF_RECORD.match(
        _SWF_COMMENT.sub("", text).lstrip()
    )
    try:
        trace = read_swf(text, name) if is_swf else read_csv(text, name)
    except BadLine as error:
        raise Problem(f"{name}:{error.line}: {error}") from None
    if not trace.jobs:
        raise Problem(f"there is no job in {name}" + "".join(f"; {n}" for n in trace.notes))
    trace.jobs.sort(key=lambda job: job.submit)
    return trace
