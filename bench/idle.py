"""What batchyard costs while it has nothing to do."""

import time

from bench.report import TARGETS, Target, show

_WINDOW_SECONDS = 125
"""Every watch is ended and made again within this time, and that is part of the cost."""


def idle_cpu(rig, seconds=_WINDOW_SECONDS):
    def cpu_seconds():
        parts = rig.cpu_by_process()
        ours = {name: parts[name] for name in ("watch", "Celery", "turns", "Redis")}
        total = rig.batchyard_cpu()
        return {"% of a core": total} | ours | {"beat": total - sum(ours.values())}

    rig.deploy()
    before, started = cpu_seconds(), time.monotonic()
    time.sleep(seconds)
    after, elapsed = cpu_seconds(), time.monotonic() - started
    percent = {name: (after[name] - before[name]) / elapsed * 100 for name in after}
    title = "Idle CPU, against 1% of a core"
    show(title, {"batchyard": [percent]}, "batchyard", spreads=0)
    TARGETS.append(Target(title, percent["% of a core"], at_least=None, at_most=1))
    print(TARGETS[-1].verdict)
