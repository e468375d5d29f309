"""Judges each write to a usage record against the Workloads that were admitted."""

import json
from collections import Counter
from datetime import datetime

from tests.support.queues import is_true


class UsageJudge:
    def __init__(self, require):
        self._require = require
        self._cpus = {}
        self._jobs = set()
        self._recorded_jobs = Counter()

    def see(self, plural, old, new):
        metadata = (new or old)["metadata"]
        if plural == "workloads" and new and is_true(new, "Admitted"):
            sets = new["status"]["admission"]["podSetAssignments"]
            cpus = sum(each["count"] for each in sets)  # Each pod asks for one CPU.
            self._cpus[metadata["uid"]] = max(cpus, self._cpus.get(metadata["uid"], 0))
            if metadata.get("annotations", {}).get("batchyard.io/part", "0") == "0":
                self._jobs.add(metadata["uid"])
        elif plural == "configmaps" and metadata["name"].startswith("batchyard-usage-"):
            self._see_record(metadata["name"], old, new)

    def _see_record(self, name, old, new):
        until, self._recorded_jobs[name], seconds = _totals(new)
        self._require(self._recorded_jobs.total() <= len(self._jobs), "a job was counted twice")
        if old:
            earlier, _, before = _totals(old)
            most = (until - earlier) * sum(self._cpus.values())
            self._require(0 <= seconds - before <= most, "usage was counted twice, or taken back")


def _totals(record):
    rows = json.loads(record["data"]["rows"])
    seconds = sum(each["cpu"] for row in rows for each in row["resourceSeconds"].values())
    until = datetime.fromisoformat(record["data"]["until"]).timestamp()
    return until, sum(row["jobs"] for row in rows), seconds
