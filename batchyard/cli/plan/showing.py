"""Prints a plan."""

import time
from collections.abc import Sequence

from batchyard.cli.plan.comparison import Effect, Outcome, make_plan
from batchyard.cli.queues.estimates import Estimate
from batchyard.cli.queues.snapshot import require_cluster
from batchyard.cli.submit import preview
from batchyard.client.connection import Connection
from batchyard.client.manifests.reading import Manifest
from batchyard.client.text import Part, Styled, Table, note, show_json, warn
from shared.api.resources import Json
from shared.api.times import format_time

_STYLES = {Outcome.STARTS: "green", Outcome.RUNS: "green", Outcome.WAITS: "cyan"}


def show_plan(connection: Connection, manifests: Sequence[Manifest], *, as_json: bool) -> bool:
    """False if the API server would refuse any of the manifests. Then there is no plan."""
    submission = preview(connection, manifests)
    if submission.refused:
        return False
    listed, now = require_cluster(connection.kube), time.time()
    plan = make_plan(connection.kube, listed, submission.objects, now)
    for remark in plan.remarks:
        warn(remark)
    if as_json:
        show_json({"at": format_time(now), "items": list(map(_item, plan.effects))})
    elif plan.effects:
        table = Table("JOB", "QUEUE", "OUTCOME", "WHEN", "MESSAGE")
        table.show([_row(each, now) for each in plan.effects])
    else:
        note("No job would start or stop at another time")
    return True


def _row(effect: Effect, now: float) -> list[Part]:
    is_stopped = effect.outcome in (Outcome.PREEMPTED, Outcome.EVICTED)
    when = Estimate(effect.stops_at) if is_stopped else effect.start
    return [
        f"{'+' if effect.is_new else ' '} {effect.job}",
        effect.queue or "-",
        Styled(effect.outcome, _STYLES.get(effect.outcome, "yellow")),
        when.short(now) if when else "-",
        effect.message or "-",
    ]


def _item(effect: Effect) -> Json:
    def stamp(at: float | None) -> str | None:
        return None if at is None else format_time(at)

    return {
        "job": effect.job,
        "workload": effect.workload or None,
        "localQueue": effect.queue or None,
        "planned": effect.is_new,
        "outcome": effect.outcome,
        "startsAt": stamp(effect.start.at if effect.start else None),
        "stopsAt": stamp(effect.stops_at),
        "preemptedBy": effect.preempted_by or None,
        "message": effect.message,
    }
