"""Makes a bare `celery -A workers flower` safe: on loopback, read-only, and behind a password.

Flower's own FLOWER_* variables, flags and configuration file all override these defaults.
"""

import atexit
import secrets
import socket
import sys
import tempfile
from pathlib import Path

from flower.options import options

_ANY_PORT = 0
_USUAL_PORT = 5555


def set_safe_defaults() -> None:
    options.address = "127.0.0.1"
    options.port = _ANY_PORT
    options.read_only = True
    options.max_tasks = 10_000
    options.purge_offline_workers = 300
    options.tasks_columns = "name,args,result,state,received,runtime,worker"
    # Only Flower's command parses these options, so a worker never gets here.
    options.add_parse_callback(_fill_in_port_and_password)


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
    print(
        f"Sign in to Flower as admin, with the password in {file.name}"
        " (or set FLOWER_BASIC_AUTH=USER:PASSWORD)",
        file=sys.stderr,
    )
    return password
