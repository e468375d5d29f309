"""Which turns Flower shows, and the defaults of `celery -A workers flower`."""

import atexit
import logging
import secrets
import socket
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from celery.worker.request import Request
from flower.options import options
from flower.views.tasks import TASK_COLUMNS

from shared.logs import configure_logging

_ANY_PORT = 0
_USUAL_PORT = 5555

_flower_log = logging.getLogger("flower.command")


class TurnRequest(Request):  # type: ignore[misc]
    """Sends a turn's Celery events once it has ended, and only if something happened in it."""

    def send_event(self, type: str, **fields: Any) -> None:
        result = fields.get("result", "")[1:-1].replace("\\'", "'")  # Celery has quoted it.
        text = result or fields.get("exception")
        if not (text and self.eventer and self.eventer.enabled):
            return
        send = partial(self.eventer.send, uuid=self.id)
        send("task-received", name=self.name, args=self.argsrepr)
        send("task-started")
        # Flower's Failed button should find a job that failed, as well as a turn that did.
        ending = "task-failed" if "Failed" in text else type
        send(ending, result=text, runtime=time.time() - (self.time_start or time.time()))


def set_safe_defaults() -> None:
    """Flower's own FLOWER_* variables, flags and configuration file all override these."""
    options.address = "127.0.0.1"
    options.port = _ANY_PORT
    options.read_only = True
    options.max_tasks = 10_000
    options.purge_offline_workers = 300
    options.tasks_columns = "received,state,args,summary,runtime"
    options.format_task = _with_summary
    TASK_COLUMNS.update(received="Time", args="Object", summary="What happened")
    # Only Flower's command parses these options, so a worker never gets here.
    options.add_parse_callback(_use_our_logging)
    options.add_parse_callback(_fill_in_port_and_password)


def _with_summary(task: Any) -> Any:
    """Flower cuts its Result column short, but wraps the text of a column that it does not know."""
    task.summary, task._fields = task.result, (*task._fields, "summary")
    return task


def _use_our_logging() -> None:
    configure_logging()
    _flower_log.setLevel(logging.INFO)  # It says where Flower listens.


def _fill_in_port_and_password() -> None:
    if options.port == _ANY_PORT and _is_free(_USUAL_PORT):
        options.port = _USUAL_PORT
    if not options.basic_auth and not options.auth:
        options.basic_auth = [f"admin:{_new_password()}"]


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def _new_password() -> str:
    """Kept in a private file, because standard error is often a log."""
    password = secrets.token_urlsafe(18)
    with tempfile.NamedTemporaryFile("w", prefix="flower-password-", delete=False) as file:
        file.write(password + "\n")
    atexit.register(Path(file.name).unlink, missing_ok=True)
    _flower_log.info(
        f"Sign in to Flower as admin, with the password in {file.name}"
        " (or set FLOWER_BASIC_AUTH=USER:PASSWORD)"
    )
    return password
