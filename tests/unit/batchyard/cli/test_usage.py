import csv
import json

import pytest

from batchyard.cli.usage.show import show_usage
from shared.api.resources import CONFIG_MAP
from shared.api.times import parse_time
from shared.api.usage_records import DAY, DayRecord, UsageRow
from shared.errors import Problem
from tests.support.quota_world import Api

NOW = int(parse_time("2027-01-15T08:00:00Z"))
GPU = "nvidia.com/gpu"


def row(namespace, queue, jobs=1, wait=0, **hours):
    seconds = {f: {name: 3600 * n for name, n in each.items()} for f, each in hours.items()}
    names = {"namespace": namespace, "local_queue": "main", "cluster_queue": queue}
    waits = {"wait_seconds": wait, "longest_wait_seconds": wait}
    return UsageRow(**names, **waits, jobs=jobs, resource_seconds=seconds)


@pytest.fixture
def kube(monkeypatch):
    monkeypatch.setattr("time.time", lambda: NOW)
    return Api().kube


@pytest.fixture
def usage(kube, capsys):
    days = {
        0: [row("vision", "gpus", 3, 600, a100={GPU: 8}, small={"cpu": 2, "memory": 2**31})],
        20: [row("vision", "gpus", a100={GPU: 2}), row("speech", "gpus", a100={GPU: 5})],
        60: [row("speech", "cpus", small={"cpu": 100})],
    }
    for age, rows in days.items():
        kube.create(CONFIG_MAP, DayRecord(NOW - age * DAY, rows).config_map())

    def run(since="30d", until=None, by=None, namespace=None, output=""):
        show_usage(kube, since, until, by, namespace, output)
        return capsys.readouterr()

    return run


def test_the_bars(usage):
    assert usage(by="namespace").out.splitlines() == [
        "From 2026-12-16 to 2027-01-15 (UTC), as recorded until 2027-01-15T08:00:00Z",
        "",
        "NAMESPACE                          GPU-HOURS   CPU-HOURS   MEMORY GiB-H   JOBS   MEAN WAIT"
        "   LONGEST",
        "vision      ████████████████████   10.00       2.00        2.00           4      2m       "
        "   10m",
        "speech      ██████████··········   5.00        -           -              1      0s       "
        "   0s",
    ]
    assert [part.split()[0] for part in usage().out.split("\n\n")[1:]] == [
        *("QUEUE", "NAMESPACE", "FLAVOR")
    ]


def test_a_job_with_two_flavors_counts_under_each_but_once_in_its_queue(usage):
    def items(by):
        return json.loads(usage(since="12h", until="0d", by=by, output="json").out)["items"]

    assert [(each["flavor"], each["jobs"], each["gpuHours"]) for each in items("flavor")] == [
        ("a100", 3, 8),
        ("small", 3, 0),
    ]
    assert items("queue") == [
        {"clusterQueue": "gpus", "jobs": 3, "meanWaitSeconds": 200, "longestWaitSeconds": 600}
        | {"gpuHours": 8, "resourceHours": {"cpu": 2, "memory": 2, GPU: 8}}
    ]


@pytest.mark.parametrize(
    ("flags", "jobs"),
    [
        ({"since": "20d"}, 5),
        ({"since": "19d"}, 3),
        ({"since": "999999w"}, 6),
        ({"since": "2026-11-16", "until": "2026-12-26"}, 3),
        ({"since": "2026-11-17", "until": "2026-12-25"}, 0),
        ({"namespace": "speech"}, 1),
    ],
)
def test_which_days_and_namespaces_count(usage, flags, jobs):
    items = json.loads(usage(by="local-queue", output="json", **flags).out)["items"]

    assert sum(each["jobs"] for each in items) == jobs


def test_names_stay_text_in_a_spreadsheet_and_a_terminal(kube, usage):
    hostile = row("007", "=1+1", **{'a,"b"\x1b[2J\n': {"@sum": 0.000001}})
    kube.create(CONFIG_MAP, DayRecord(NOW - DAY, [hostile]).config_map())

    heading, line = csv.reader(usage(since="1d", until="1d", output="csv").out.splitlines())

    assert line == ["'=1+1", "'007", 'a,"b"\\x1b[2J\\n', "1", "0", "0", "0", "0.000001"]
    assert heading[-1] == "'@sum hours"
    assert "\x1b" not in usage().out


def test_a_day_that_cannot_be_read_is_named_and_the_rest_is_shown(kube, usage):
    spoilt = DayRecord(NOW - DAY, []).config_map()
    kube.create(CONFIG_MAP, spoilt | {"data": spoilt["data"] | {"rows": '[{"jobs": -1}]'}})

    shown = usage()

    assert "batchyard-usage-2027-01-14 is no record of its day" in shown.err
    assert "vision" in shown.out


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ({"since": "30"}, "--since takes an age such as 30d"),
        ({"since": "3m"}, "--since takes"),
        ({"until": "2027-02-30"}, "--until takes"),
        ({"since": "2028-01-01"}, "is after today"),
        ({"by": "team"}, "--by takes any of queue, namespace"),
    ],
)
def test_bad_flags_are_named(usage, flags, complaint):
    with pytest.raises(Problem, match=complaint):
        usage(**flags)
