"""Makes a bare `celery -A workers flower` list turns, on loopback, read-only and with a password.

Flower's own FLOWER_* variables, flags and configuration file all override these defaults.
"""

import ast
import atexit
import logging
import secrets
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from flower.options import options

from shared.logs import configure_logging

_ANY_PORT = 0
_USUAL_PORT = 5555

_directions = logging.getLogger("flower.command")


def set_safe_defaults() -> None:
    options.address = "127.0.0.1"
    options.port = _ANY_PORT
    options.read_only = True
    options.max_tasks = 10_000
    options.purge_offline_workers = 300
    options.tasks_columns = "args,state,result,runtime,received,worker"
    options.format_task = _as_turn
    # Only Flower's command parses these options, so a worker never gets here.
    options.add_parse_callback(_use_our_logging)
    options.add_parse_callback(_fill_in_port_and_password)


def _as_turn(task: Any) -> Any:
    """Celery reports a result as Python would write it, and a failure with no result or time."""
    if task.exception:
        task.result = task.exception.removeprefix("TurnFailed")
        task.runtime = task.failed - task.started if task.failed and task.started else None
    with suppress(ValueError, SyntaxError):  # It is absent, cut short, or another exception.
        task.result = ast.literal_eval(task.result)
    return task


def _use_our_logging() -> None:
    configure_logging()
    _directions.setLevel(logging.INFO)  # It says where Flower listens.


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
    _directions.info(
        f"Sign in to Flower as admin, with the password in {file.name}"
        " (or set FLOWER_BASIC_AUTH=USER:PASSWORD)"
    )
    return password
