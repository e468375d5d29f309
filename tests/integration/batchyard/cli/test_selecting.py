"""kubectl's habits: selectors, formats, dry runs and `wait`. The tests play the controller."""

import json

import pytest
import yaml

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.pods.serving import DEPLOYMENT, REPLICA_SET, STATEFUL_SET
from shared.api.ray.job import RAY_JOB
from shared.api.resources import CONFIG_MAP
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.integration.batchyard.cli.test_commands import config_map, enter, job
from tests.support import jobs
from tests.support.queued_pods import serving
from tests.support.ray import ray_job


def labelled(manifest, **labels):
    labels = {QUEUE_LABEL if key == "queue" else key: value for key, value in labels.items()}
    return manifest | {"metadata": manifest["metadata"] | {"labels": labels}}


def names(ns, resource=JOB):
    return [each["metadata"]["name"] for each in ns.kube.list(resource, ns.name)]


@pytest.fixture
def mixed(ns):
    ns.create(JOB, labelled(job("done"), team="a", queue="fast"))
    ns.create(JOB, labelled(job("busy"), team="a", queue="slow"))
    ns.create(JOB, job("by-spec", queue="fast"))
    ns.create(RAY_JOB, labelled(ray_job(name="ray"), team="a", queue="fast"))
    enter(ns, "Completed", name="done")
    enter(ns, "Running", name="busy")


@pytest.mark.usefixtures("mixed")
def test_get_filters_every_kind_and_prints_names_or_yaml(cli, ns):
    def chosen(*flags):
        return cli("get", "-o", "name", *flags).out.split()

    assert chosen("--queue", "fast") == ["vcjob/by-spec", "vcjob/done", "rayjob/ray"]
    assert chosen("-l", "team=a", "--phase", "running,New") == ["vcjob/busy", "rayjob/ray"]
    assert "the others are Completed, New, Running" in cli("get", "--phase", "Runing").err
    stored = ns.get(JOB, "done")
    del stored["metadata"]["managedFields"]
    assert yaml.safe_load(cli("get", "done", "-o", "yaml").out) == stored


@pytest.mark.usefixtures("mixed")
def test_a_filter_changes_only_what_get_would_list(cli, ns):
    ns.create(CRON_JOB, jobs.cron_job("@daily"))
    template = jobs.task()["template"]
    ns.create(BATCH_JOB, {"metadata": {"name": "unqueued"}, "spec": {"template": template}})

    suspended = cli("suspend", "-l", "team=a", "--phase", "Running,Completed")
    assert (suspended.code, suspended.out) == (0, "vcjob/busy suspended\n")
    assert "vcjob/done has ended, and is left alone" in suspended.err
    assert cli("resume", "--queue", "slow").out == "vcjob/busy resumed\n"
    for flags in ([], ["-l", ""], ["busy", "--all"]):
        assert cli("delete", *flags).code == 2
    assert cli("delete", "--phase", "Completed").out == "vcjob/done deleted\n"
    assert cli("delete", "--all").code == 0

    left = [names(ns, each) for each in (JOB, RAY_JOB, CRON_JOB, BATCH_JOB)]
    ns.clear(BATCH_JOB)
    assert left == [[], [], ["cron"], ["unqueued"]]


def test_a_service_is_changed_only_by_name(cli, ns):
    ns.create(JOB, job("train"))
    ns.create(DEPLOYMENT, serving(DEPLOYMENT, 0))
    ns.create(STATEFUL_SET, serving(STATEFUL_SET, 0, "db"))
    agent = serving(REPLICA_SET, 1, "agent", queue=None)
    agent["spec"]["template"]["metadata"]["labels"][QUEUE_LABEL] = "main"
    ns.create(REPLICA_SET, agent)
    (replica,) = ns.wait_for_pods(1)

    for command, done in {"suspend": "suspended", "delete": "deleted"}.items():
        run = cli(command, "--all")
        assert (run.code, run.out) == (0, f"vcjob/train {done}\n")
        assert f"pod/{replica}, deployment/web, statefulset/db" in run.err
    assert cli("delete", "web", "db").out == "deployment/web deleted\nstatefulset/db deleted\n"
    ns.clear(REPLICA_SET)


def test_get_watch_shows_a_job_until_it_leaves_the_phase(cli, ns):
    for name in ("other", "train"):
        ns.create(JOB, job(name))
    enter(ns, "Running")
    run = cli.start("get", "--watch", "--phase", "Running").wait_for("train")

    enter(ns, "Failed", name="other")
    enter(ns, "Completed")

    rows = run.wait_for("Completed").out.splitlines()[1:]
    assert [row.split()[:2] for row in rows] == [
        ["vcjob/train", "Running"],
        ["vcjob/train", "Completed"],
    ]


def test_a_dry_run_is_checked_by_the_server_and_stores_nothing(cli, ns):
    run = cli("submit", "--dry-run", "-", stdin=[config_map("1"), job(), job("b", minAvailable=9)])

    assert run.out == "configmap/c created (dry run)\nvcjob/train created (dry run)\n"
    assert (run.code, "spec.minAvailable" in run.err) == (1, True)
    assert (names(ns), ns.get(CONFIG_MAP, "c")) == ([], None)
    shown = json.loads(cli("submit", "--dry-run", "-o", "json", "-", stdin=[job()]).out)
    assert shown["spec"]["maxRetry"] == 3


def test_wait_exits_with_the_outcome_and_not_with_a_state_that_a_job_has_left(cli, ns):
    for name in ("first", "train"):
        ns.create(JOB, job(name))
    enter(ns, "Aborted")
    enter(ns, "Running")
    run = cli.start("wait", "--all").wait_for("Running")

    assert cli("wait", "train", "--for", "running").code == 0
    late = cli("wait", "train", "--timeout", "100ms")
    assert (late.code, "timed out waiting for vcjob/train" in late.err) == (1, True)
    enter(ns, "Completed")
    enter(ns, "Completed", name="first")
    assert run.finish().code == 0
    enter(ns, "Failed")
    assert cli("wait", "first", "train").code == 3
