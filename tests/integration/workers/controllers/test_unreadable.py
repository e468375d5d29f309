"""An object that batchyard cannot read is reported, is not taken for deleted, and stops nothing."""

from dataclasses import replace

import orjson
import pytest

from shared.api.objects import full_name
from shared.api.volcano.job import JOB
from shared.errors import Problem
from shared.store.leases import FAILING_AFTER
from shared.store.sweep import wake_due_keys
from tests.support.jobs import job, task
from tests.support.stepping import Stepper
from workers.controllers.volcano_job.controller import JOBS
from workers.controllers.volcano_job.watches import JOB_WATCH

ODD = {"metadata": {"labels": {"odd": "yes"}}}


def _trim_all_but_the_odd(obj):
    if "odd" in obj["metadata"].get("labels", {}):
        raise Problem("it is odd")
    return JOB_WATCH.trim(obj)


FUSSY = replace(JOB_WATCH, trim=_trim_all_but_the_odd)


@pytest.fixture
def stepper(kube, empty_redis):
    return Stepper(JOBS, kube, empty_redis)


def cached_uid(stepper, obj):
    found = stepper.leases[JOB_WATCH.stream].cached([full_name(obj)])
    return next((each["metadata"]["uid"] for each in found.values()), None)


def test_what_a_watch_cannot_read_stays_as_it_was_until_it_is_deleted(ns, stepper):
    created = ns.create(JOB, job())
    stepper.deliver(FUSSY, "ADDED", created)
    ns.kube.patch(JOB, created, ODD)
    other = ns.create(JOB, job(name="other"))

    stepper.deliver(FUSSY, "ADDED", other)
    stepper.relist(FUSSY)

    for obj in (created, other):
        assert cached_uid(stepper, obj) == obj["metadata"]["uid"]
    assert ns.events("Unreadable") == [
        "batchyard ignores changes to this object until it is corrected: it is odd"
    ]
    ns.kube.delete(JOB, created)
    stepper.deliver(FUSSY, "DELETED", created)
    assert cached_uid(stepper, created) is None


def test_an_unreadable_successor_does_not_keep_a_deleted_job_alive(ns, stepper):
    first = ns.create(JOB, job())
    stepper.relist(FUSSY)
    ns.kube.delete(JOB, first)
    ns.kube.patch(JOB, ns.create(JOB, job()), ODD)

    stepper.relist(FUSSY)

    assert cached_uid(stepper, first) is None


@pytest.mark.parametrize("depth", [300, 1100])
def test_a_job_that_is_nested_too_deep_stops_no_other(ns, stepper, depth):
    abyss = orjson.Fragment(b"[" * depth + b"]" * depth)
    deep = ns.create(JOB, job(task(pod={"unknown": abyss}), name="deep"))
    ns.create(JOB, job())

    stepper.deliver(JOB_WATCH, "ADDED", deep)
    stepper.catch_up()

    assert sorted(ns.pods()) == ["deep-main-0", "train-main-0"]


def test_a_job_that_our_model_cannot_read_is_reported_and_keeps_its_pods(ns, stepper):
    def trim(obj):
        is_odd = "odd" in obj["metadata"].get("labels", {})
        return JOB_WATCH.trim(obj) | ({"spec": obj["spec"] | {"maxRetry": "?"}} if is_odd else {})

    created = ns.create(JOB, job())
    stepper.catch_up()
    ns.kube.patch(JOB, created, ODD)
    ns.create(JOB, job(name="other"))

    stepper.relist(replace(JOB_WATCH, trim=trim))
    for _ in range(FAILING_AFTER):
        stepper.run_turns()
        stepper.skip(60)
        stepper.wake_ups += wake_due_keys(stepper.scripts, "timer")

    assert "cannot read spec.maxRetry of a Job" in ns.events("SyncFailed")[0]
    assert sorted(ns.pods()) == ["other-main-0", "train-main-0"]
