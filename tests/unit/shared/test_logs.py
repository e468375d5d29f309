import json
import subprocess
import sys

SCRIPT = """
import logging, threading, warnings
from shared.logs import configure_logging, current_key, log
from workers.runtime.controller import ReconcileContext
from workers.runtime.background import in_background

configure_logging()
log.info("before")
current_key.set("jobs/a")
log.info("turn")
warnings.warn("warning")
ReconcileContext.in_parallel(None, logging.getLogger("library").warning, ["request", "request"])
in_background(lambda: 1 / 0)
[thread.join() for thread in threading.enumerate() if thread.name == "background"]
current_key.set("jobs/b")
ReconcileContext.in_parallel(None, log.info, ["next turn", "next turn"])
"""


def test_every_line_of_a_turn_carries_its_key_whichever_thread_or_library_writes_it():
    output = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True).stderr

    keys = [json.loads(line).get("key") for line in output.splitlines()]
    assert keys == [None, *["jobs/a"] * 5, *["jobs/b"] * 2]
