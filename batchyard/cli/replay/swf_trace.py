"""The Standard Workload Format: 18 numbers for each job, where -1 means unknown."""

import re
from fractions import Fraction

from batchyard.cli.replay.trace_job import (
    LATEST_SUBMIT,
    LONGEST_RUN,
    PROCESSORS,
    BadLine,
    Trace,
    TraceJob,
)

_FIELDS = 18
_NUMBER = re.compile(r"-?\d{1,18}(\.\d{0,18})?", re.ASCII)
_SUBMIT, _RUN_TIME, _ALLOCATED, _REQUESTED, _REQUESTED_TIME, _QUEUE = 2, 4, 5, 8, 9, 15
_MOST = {
    _SUBMIT: LATEST_SUBMIT,
    **dict.fromkeys((_RUN_TIME, _ALLOCATED, _REQUESTED, _REQUESTED_TIME, _QUEUE), LONGEST_RUN),
}


def read_swf(text: str, name: str) -> Trace:
    jobs, unknown = [], []
    for line, content in enumerate(text.split("\n"), 1):
        if not (words := content.partition(";")[0].split()):
            continue
        fields = _fields(line, words)
        processors = fields[_REQUESTED] if fields[_REQUESTED] > 0 else fields[_ALLOCATED]
        if min(fields[_SUBMIT], fields[_RUN_TIME], processors - 1) < 0:
            unknown.append(line)  # Real logs have such lines for jobs that were cancelled.
            continue
        requested_time = fields[_REQUESTED_TIME] if fields[_REQUESTED_TIME] > 0 else None
        times = fields[_SUBMIT], fields[_RUN_TIME], requested_time
        requests = {PROCESSORS: Fraction(processors)}
        jobs.append(TraceJob(line, *times, requests, queue=str(fields[_QUEUE])))
    notes = [
        f"left out {len(unknown):,} of the jobs, whose submit time, run time or processors are"
        f" unknown; the first is on line {first}"
        for first in unknown[:1]
    ]
    return Trace(name, jobs, notes, numbers_its_queues=True)


def _fields(line: int, words: list[str]) -> dict[int, int]:
    """Those that are read, by their numbers in the format's definition."""
    if len(words) != _FIELDS:
        raise BadLine(
            line,
            f"a job has {_FIELDS} fields in the Standard Workload Format, and this line has"
            f" {len(words)}: write -1 for what is unknown, and ; before a comment",
        )
    fields = {}
    for number, most in _MOST.items():
        word = words[number - 1]
        if not _NUMBER.fullmatch(word) or float(word) > most:
            raise BadLine(line, f"field {number} is {word[:30]!r}: write a number up to {most}")
        fields[number] = round(float(word))
    return fields
