"""Ways to break batchyard on purpose. The simulation is worth trusting if it catches each."""

from contextlib import contextmanager, suppress
from dataclasses import replace
from unittest.mock import patch

import orjson

from shared.admission.placement.inventory import Inventory
from shared.api.objects import full_name
from shared.store.scripts import PREFIX
from workers.controllers.admission.writes import WriteResult, settle
from workers.controllers.external.batch_job import BatchJob
from workers.controllers.pod.members import Member
from workers.controllers.volcano_job.watches import JOB_WATCH
from workers.runtime.controller import Outdated, ReconcileContext


def _no_fence(redis):
    """A turn acts without confirming that its object is as the cache shows it."""
    write_status = ReconcileContext.write_status

    def write_and_go_on(*arguments):
        with suppress(Outdated):
            write_status(*arguments)

    return patch.multiple(ReconcileContext, confirm=lambda *_: None, write_status=write_and_go_on)


def _workers_write_the_cache(redis):
    """A worker caches the job that it has just written, as Volcano's do."""
    write_status = ReconcileContext.write_status

    def write_and_cache(ctx, resource, subject, status):
        write_status(ctx, resource, subject, status)
        name, stream = full_name(subject), JOB_WATCH.stream
        if resource == JOB_WATCH.resource:
            body = orjson.dumps(subject | {"status": status})
            redis.hsetnx(f"{PREFIX}objects:{stream}", name, body)
            redis.hsetnx(f"{PREFIX}routes:{stream}", name, f"{ctx.key.uid} {ctx.key}")
            redis.sadd(f"{PREFIX}members:{ctx.key}:{stream}", name)

    return patch.object(ReconcileContext, "write_status", write_and_cache)


def _forget_on_a_timeout(redis):
    """An admission whose write timed out is taken for refused, and its quota for free."""

    def settle_hastily(ledger, write, result, now):
        settle(
            ledger, write, WriteResult.REFUSED if result is WriteResult.UNSETTLED else result, now
        )

    return patch("workers.controllers.admission.batches.settle", settle_hastily)


@contextmanager
def _free_quota_early(redis):
    """A batch Job gives back its quota once it is told to stop, and not once it has."""

    quota_request = BatchJob.quota_request

    def holding_nothing(job):
        return replace(quota_request(job), held=set())

    with (
        patch.object(BatchJob, "quota_request", holding_nothing),
        patch("workers.controllers.external.lookups.unfinished_pods", lambda *_: []),
    ):
        yield


def _overlook_pods(redis):
    """A described kind gives back its quota on its operator's word, while its pods still end."""
    return patch("workers.jobframework.live_pods.LivePods.unfinished", lambda _: [])


def _overlook_stopping_pods(redis):
    """A pod of a group counts as gone once its deletion has begun."""
    runs = Member.runs.fget
    return patch.object(Member, "runs", property(lambda pod: runs(pod) and not pod.deleting))


def _overlook_bookings(redis):
    """A node counts as taken only once pods are bound to it."""
    return patch.object(Inventory, "put_booking", lambda *_: None)


SABOTAGES = {
    "overlook-bookings": _overlook_bookings,
    "no-fence": _no_fence,
    "workers-write-the-cache": _workers_write_the_cache,
    "forget-on-a-timeout": _forget_on_a_timeout,
    "free-quota-early": _free_quota_early,
    "overlook-pods": _overlook_pods,
    "overlook-stopping-pods": _overlook_stopping_pods,
}
