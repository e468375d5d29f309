"""The `batchyard` command."""

import sys

import typer

from batchyard.commands import operate
from shared.errors import Problem

app = typer.Typer(
    help="A batch control plane for Kubernetes.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (operate.install, operate.watch):
    app.command(rich_help_panel="Run batchyard")(command)


def main() -> None:
    try:
        app(prog_name="batchyard")
    except Problem as problem:
        sys.exit(f"error: {problem}")
