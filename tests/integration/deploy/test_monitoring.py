"""Metrics, alerts, the dashboard, logs and Flower, on one installation that has done some work."""

import html
import json
import re
import shutil
import subprocess
import sys
from itertools import dropwhile
from pathlib import Path
from types import SimpleNamespace

import pytest
import urllib3
import yaml
from prometheus_client.parser import text_string_to_metric_families

from batchyard.local.component import free_port
from shared.api.kueue.workload import WORKLOAD
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from shared.store.keys import Key
from tests.support.cli import Cli
from tests.support.deployment import Deployment
from tests.support.jobs import cron_job, job, task
from tests.support.kubelet import exited
from tests.support.namespace import Namespace
from tests.support.team import Team
from tests.support.waiting import eventually

HERE = Path(__file__).parent
ALERTS = HERE.parents[2] / "deploy/monitoring/alerts.yaml"
DASHBOARD = ALERTS.with_name("dashboard.json")
MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def site(plane, kube, redis_client, tmp_path_factory):
    redis_client.flushall()
    logs, ns, ports = tmp_path_factory.mktemp("logs"), Namespace(kube), [free_port(), free_port()]
    deployment = Deployment(plane.accounts, plane.redis_url, logs, BATCHYARD_LOG_LEVEL="debug")
    with deployment, Team(ns) as team:
        flower = deployment.start("flower")
        for port in ports:
            deployment.start("watch", BATCHYARD_METRICS_PORT=str(port)).wait_for("watching")
        flower.wait_for("Visit me")
        deployment.start("worker", "--concurrency", "2")
        deployment.start("beat")
        site = SimpleNamespace(ns=ns, ports=ports, deployment=deployment, flower=flower)
        try:
            work(site, team)
            yield site
        finally:
            ns.clear(CRON_JOB, JOB)


def work(site, team):
    """Leaves a job that cannot be handled, a schedule whose run failed, and an eviction."""
    ns = site.ns
    team.open("1")
    workload = team.submit("w")
    site.broken = ns.create(JOB, job(task(replicas=7), name="broken"))
    ns.create(CRON_JOB, cron_job("@every 1s", concurrencyPolicy="Forbid"))
    ns.create(CRON_JOB, cron_job("@every 8760h", name="rare"))
    ns.wait_for_job("broken", pending=7)
    damage = {"status": {"batchyard": {"tasks": {"main": {"seen": MARKUP}}}}}
    ns.kube.patch(JOB, site.broken, damage, "status")
    team.wait_for("w", Admitted="Admitted")
    ns.kube.patch(WORKLOAD, workload, {"spec": {"active": False}})
    ns.set_pod_status(eventually(lambda: pod_of_a_run(ns)), exited(1))

    eventually(lambda: total(site, "batchyard_schedule_runs_total", outcome="Failed"))
    eventually(lambda: total(site, "batchyard_turns_total", result="failed"))
    eventually(lambda: total(site, "kueue_evicted_workloads_total"))


def pod_of_a_run(ns):
    return next((pod for name, pod in ns.pods().items() if name.startswith("cron-")), None)


def page(site, watcher=0):
    return urllib3.request("GET", f"http://127.0.0.1:{site.ports[watcher]}/metrics").data.decode()


def samples(site, watcher=0):
    families = text_string_to_metric_families(page(site, watcher))
    return [sample for family in families for sample in family.samples]


def total(site, name, watcher=0, **labels):
    found = [each for each in samples(site, watcher) if each.name == name]
    return sum(each.value for each in found if labels.items() <= each.labels.items())


def promtool(*arguments, stdin=None):
    found = shutil.which("promtool") or shutil.which("promtool", path=Path(sys.executable).parent)
    if not found:
        pytest.skip("promtool is not installed: put it on PATH, or run .ci/fetch-promtool")
    result = subprocess.run([found, *arguments], input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_promtool_accepts_the_page_and_no_label_names_a_job(site):
    promtool("check", "metrics", stdin=page(site))

    assert not re.search('broken|"cron[-"]', page(site))


@pytest.mark.parametrize("watcher", [0, 1])
def test_each_watcher_serves_what_all_processes_have_counted(site, watcher):
    def requests(**labels):
        return total(site, "batchyard_api_requests_total", watcher, **labels)

    def every_turn_is_timed():
        logged = [r for r in site.deployment.records("claimed") if r["key"].startswith("jobs/")]
        name = "batchyard_turn_duration_seconds_count"
        return total(site, name, watcher, controller="jobs") == len(logged)

    eventually(every_turn_is_timed)
    eventually(lambda: requests(verb="WATCH", code="200"))
    assert 'runs_total{controller="rayjobs",outcome="Failed"} 0.0' in page(site, watcher)
    assert requests(verb="POST", code="201") >= 8
    assert total(site, "batchyard_schedule_lateness_seconds_count", watcher) >= 1
    assert total(site, "batchyard_mailbox_depth", watcher, controller="jobs") >= 1


def test_an_overdue_schedule_is_counted_and_the_command_names_it(site, plane, tmp_path):
    with Cli(tmp_path, "-n", site.ns.name, KUBECONFIG=plane.kubeconfig) as cli:
        listed = cli("schedules").out

    assert re.findall(r"/(\w+) .* overdue: ", listed) == ["cron"]
    assert total(site, "batchyard_overdue_schedules", schedule_namespace=site.ns.name) == 1


def test_the_alerts_fire_when_they_should_and_each_has_a_case():
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", HERE / "alert_cases.yaml")

    tested = re.findall(r'alertname="(\w+)"', (HERE / "alert_cases.yaml").read_text())
    assert sorted(tested) == sorted(rule["alert"] for rule in alert_rules())


def alert_rules():
    return yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]


def dashboard_queries():
    panels = json.loads(DASHBOARD.read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel.get("targets", [])]


def test_every_query_names_only_metrics_and_labels_that_are_served(site):
    labels_of = {sample.name: {"job", *sample.labels} for sample in samples(site)}

    for query in [*dashboard_queries(), *(rule["expr"] for rule in alert_rules())]:
        selectors = re.findall(r"\b((?:batchyard|kueue)_\w+)({.*?})?", query)
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
        assert selectors, query
        for name, matchers in selectors:
            matched = re.findall(r'(\w+)[!=]+~?"', matchers)
            assert {*grouped, *matched} <= labels_of[name], query


def test_every_panel_has_data_and_shows_the_same_for_two_watchers_as_for_one(site, tmp_path):
    def series(sample, job, instance):
        labels = sample.labels | {"job": job, "instance": instance}
        text = ",".join(f'{name}="{value}"' for name, value in labels.items())
        value = f"{sample.value + 1:f}"
        return {"series": f"{sample.name}{{{text}}}", "values": f"{value}+{value}x5"}

    def finds_nothing(query):
        query = query.replace("$__rate_interval", "4m")
        one, two = (f"({query.replace('$job', job)})" for job in ("one", "two"))
        differs = f"absent({one}) or ({one} unless abs({one} - {two}) < 1e-9)"
        return {"expr": differs, "eval_time": "5m", "exp_samples": []}

    watchers, served = [("one", "a"), ("two", "a"), ("two", "b")], samples(site)
    case = {
        "interval": "1m",
        "input_series": [series(sample, *watcher) for sample in served for watcher in watchers],
        "promql_expr_test": list(map(finds_nothing, dashboard_queries())),
    }
    (tmp_path / "panels.yaml").write_text(json.dumps({"tests": [case]}))

    promtool("test", "rules", tmp_path / "panels.yaml")


def test_every_process_logs_json_and_a_failure_names_its_key(site):
    for process in site.deployment.processes:
        lines = process.log.split("\n")[:-1]
        for line in dropwhile(lambda line: not line.startswith("{"), lines):  # Celery's banner.
            assert {"event", "level"} <= json.loads(line).keys()

    assert site.flower.log.startswith("{")
    failures = site.deployment.records("a turn failed")
    assert {record["key"] for record in failures} == {str(Key.of("jobs", site.broken))}


def test_flower_lists_turns_behind_a_password_and_changes_nothing(site):
    url = re.search(r"Visit me at (http://[\d.:]+)", site.flower.log)[1]
    password = Path(re.search(r"password in (\S+)", site.flower.log)[1]).read_text().strip()
    signed_in = urllib3.make_headers(basic_auth=f"admin:{password}")
    table = url + "/tasks/datatable?draw=1&start=0&length=999&order[0][column]=0"

    def turns(state):
        search = f"{table}&search[value]={site.ns.name}/broken"
        rows = urllib3.request("GET", search, headers=signed_in).json()["data"]
        subject = f"jobs {site.ns.name}/broken"
        return [row for row in rows if (row["args"], row["state"]) == (subject, state)]

    failed, handled = eventually(lambda: turns("FAILURE"))[0], turns("SUCCESS")
    details = urllib3.request("GET", f"{url}/task/{failed['uuid']}", headers=signed_in)
    assert any(re.fullmatch("Pending: .*; created 7 pods", row["result"]) for row in handled)
    assert all(row["runtime"] > 0 for row in [failed, *handled])
    assert failed["result"].startswith("SyncFailed: ")
    assert html.escape(MARKUP) in details.data.decode()
    assert MARKUP not in details.data.decode()
    assert urllib3.request("GET", table).status == 401
    revoke = f"{url}/api/task/revoke/{failed['uuid']}"
    assert urllib3.request("POST", revoke, headers=signed_in).status == 403
