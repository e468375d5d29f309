"""What the usage records say, and what an onlooker at the API server knows that they should."""

from collections import Counter

from shared.api.resources import CONFIG_MAP, SYSTEM_NAMESPACE
from shared.api.times import format_time
from shared.api.usage_records import MONTH_LABEL, DayRecord
from tests.support.queues import is_true, with_conditions
from tests.support.quota_world import WATCHES, Store


def records(kube):
    found = kube.list(CONFIG_MAP, SYSTEM_NAMESPACE, labels=MONTH_LABEL)
    return {each["metadata"]["name"]: DayRecord.read(each) for each in found}


def recorded(kube, namespace="default"):
    """Jobs and cpu-seconds, over all days."""
    rows = [row for day in records(kube).values() for row in day.rows if row.namespace == namespace]
    seconds = sum(each["cpu"] for row in rows for each in row.resource_seconds.values())
    return sum(row.jobs for row in rows), seconds


def finish(world, name):
    conditions = with_conditions(world.get(name), format_time(world.api.now), Finished=(True, "Ok"))
    return world.edit(name, status={"conditions": conditions})


def lose_redis(world):
    world.store = Store()
    world.relist()
    return world


def turn_on_all_mail(world, **how):
    for kind in WATCHES:
        world.deliver(kind)
    world.turn(**how)


def usage(world):
    return recorded(world.settle(30).api.kube)


class Meter:
    """Follows every write to a Workload. It shares no logic with the recorder."""

    def __init__(self):
        self._cpus = Counter()
        self._seconds, self._at = 0, 0

    def see(self, old, new, time):
        self._seconds, self._at = self.cpu_seconds(time), time
        self._cpus[(new or old)["metadata"]["uid"]] = _cpus(new)

    def cpu_seconds(self, time):
        return self._seconds + self._cpus.total() * (time - self._at)


def _cpus(workload):
    if not workload or not is_true(workload, "Admitted") or is_true(workload, "Finished"):
        return 0
    status = workload["status"]
    reclaimed = sum(each["count"] for each in status.get("reclaimablePods", ()))
    [pods] = status["admission"]["podSetAssignments"]
    return int(pods["resourceUsage"]["cpu"]) * (pods["count"] - reclaimed) / pods["count"]
