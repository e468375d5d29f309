"""Spaces out the turns that its pods cause a large job, since a turn's cost grows with its size.

The first change after a pause is handled at once, and so is any to the job or its Workloads.
"""

from collections.abc import Sequence

from shared.api.resources import POD, Json
from workers.runtime.controller import Postponed, ReconcileContext, Result, Watch

_LARGE_JOB_PODS = 200
_SECONDS_PER_POD = 0.0001
"""About six times what reading a pod adds to a turn. It makes one second for the largest job."""
_LONGEST_SECONDS = 1


def postpone_if_paced(ctx: ReconcileContext, owned: Sequence[Watch]) -> None:
    until, of_pods = ctx.memo.get("paced_until", 0), _streams_of_pods(owned)
    if ctx.now < until and {change.stream for change in ctx.mail} <= of_pods:
        raise Postponed(until)


def pace(ctx: ReconcileContext, owned: Sequence[Watch], result: Result) -> Json:
    """Returns what the memo must keep. A job that has more to do goes on at once."""
    pods = sum(ctx.member_counts.get(stream, 0) for stream in _streams_of_pods(owned))
    if result.again or pods < _LARGE_JOB_PODS:
        return {}
    until = ctx.now + min(pods * _SECONDS_PER_POD, _LONGEST_SECONDS)
    # A postponed turn replaces the timer, which must not make that late.
    return {"paced_until": min(until, result.timer or until)}


def _streams_of_pods(owned: Sequence[Watch]) -> set[str]:
    return {watch.stream for watch in owned if watch.resource == POD}
