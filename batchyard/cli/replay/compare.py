"""Replays a trace under each policy, and prints how they compare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from batchyard.cli.replay.arrivals import Terms, main_resource
from batchyard.cli.replay.outcome import Outcome, Run, longest_wait, mean_wait, replay
from batchyard.cli.replay.plot import draw
from batchyard.cli.replay.setups import Setup, one_queue, read_queues
from batchyard.cli.replay.trace import read_trace
from batchyard.cli.replay.trace_job import PROCESSORS, Trace
from batchyard.client.text import Table, plain, show, show_json, warn
from shared.admission.config import AdmissionSettings
from shared.api.resources import Json
from shared.api.times import format_span
from shared.errors import Problem


@dataclass(frozen=True)
class Comparison:
    capacity: str | None
    queue_files: Sequence[str]
    policies: Sequence[str]
    resource: str | None = None
    queue: str = ""
    fair_sharing: bool = False


def compare(path: str, asked: Comparison, plot: Path | None, *, as_json: bool) -> None:
    trace, settings = read_trace(path), AdmissionSettings(fair_sharing=asked.fair_sharing)
    bases = list(map(read_queues, asked.queue_files))
    configs = [each.snapshot(settings).config for each in bases]
    terms = Terms(asked.resource or main_resource(trace, configs), not bases, asked.queue)
    if asked.capacity:
        bases = [one_queue(terms.resource, asked.capacity)]
    for remark in _remarks_on_trace(trace, terms):
        warn(f"{trace.name}: {remark}")
    outcomes = _replay_all(trace, list(_setups(bases, asked.policies)), settings, terms)
    for outcome in outcomes:
        if outcome.never_started:
            (job, why), count = outcome.never_started[0], len(outcome.never_started)
            message = f"{count:,} of the jobs never started, and the figures leave them out"
            warn(f"{outcome.title}: {message}; the first is on line {job.line}: {why}")
    if not as_json:
        _show_tables(outcomes)
    elif len(outcomes) == 1:
        show_json(_describe(outcomes[0]))
    else:
        show_json({"policies": list(map(_describe, outcomes))})
    if plot:
        try:
            plot.write_text(draw(trace.name, outcomes), encoding="utf-8")
        except OSError as error:
            raise Problem(f"cannot write {plot}: {error.strerror}") from None


def _setups(bases: Sequence[Setup], policies: Sequence[str]) -> Iterator[Setup]:
    for base in bases:
        for policy in policies:
            yield base.with_policy(policy, f"{base.title}, {policy}" if bases[1:] else policy)
        if not policies:
            yield base


def _remarks_on_trace(trace: Trace, terms: Terms) -> Iterator[str]:
    yield from trace.notes
    asked = {name for job in trace.jobs for name in job.requests} - {PROCESSORS, terms.resource}
    if asked and terms.only_resource:
        others = ", ".join(sorted(asked))
        yield f"--capacity counts {terms.resource}, so the requests for {others} have no effect"
    if overruns := sum(job.run_time > job.time_limit for job in trace.jobs):
        yield f"{overruns:,} of the jobs ran for longer than they requested, and are ended then"


def _replay_all(
    trace: Trace, setups: Sequence[Setup], settings: AdmissionSettings, terms: Terms
) -> list[Outcome]:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()

    def run(setup: Setup) -> Outcome:
        with Progress(*columns, console=console, transient=console.is_terminal) as progress:
            task = progress.add_task(f"Replaying {plain(setup.title)}", total=len(trace.jobs))

            def advance(ended: int) -> None:
                progress.update(task, completed=ended)

            return replay(setup.title, trace, setup.snapshot(settings), terms, advance)

    return list(map(run, setups))


def _by_queue(outcome: Outcome) -> dict[str, list[Run]]:
    in_order = sorted(outcome.runs, key=lambda run: run.queue)
    return {queue: list(runs) for queue, runs in groupby(in_order, lambda run: run.queue)}


def _show_tables(outcomes: Sequence[Outcome]) -> None:
    def waits(runs: Sequence[Run]) -> list[str]:
        return [f"{len(runs):,}", format_span(mean_wait(runs)), format_span(longest_wait(runs))]

    headings = "JOBS", "MEAN WAIT", "LONGEST WAIT"
    Table("POLICY", *headings, "UTILIZATION", "PREEMPTIONS").show(
        [[o.title, *waits(o.runs), f"{o.utilization:.1%}", f"{o.preemptions:,}"] for o in outcomes]
    )
    rows = [
        [o.title, queue, *waits(runs)] for o in outcomes for queue, runs in _by_queue(o).items()
    ]
    if len(rows) > len(outcomes):
        show()
        Table("POLICY", "QUEUE", *headings).show(rows)


def _describe(outcome: Outcome) -> Json:
    def waits(runs: Sequence[Run]) -> Json:
        mean, longest = round(mean_wait(runs), 1), round(longest_wait(runs))
        return {"jobs": len(runs), "meanWaitSeconds": mean, "longestWaitSeconds": longest}

    return {
        "policy": outcome.title,
        **waits(outcome.runs),
        "utilization": round(outcome.utilization, 4),
        "resource": outcome.resource,
        "preemptions": outcome.preemptions,
        "neverStarted": len(outcome.never_started),
        "queues": [{"name": queue, **waits(runs)} for queue, runs in _by_queue(outcome).items()],
    }
