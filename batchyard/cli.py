"""The `batchyard` command."""

import sys
from typing import Annotated

import typer

from batchyard.commands import demo, jobs, operate, queues, schedules
from batchyard.local import commands as local
from batchyard.text import show, show_error
from shared.errors import Problem

app = typer.Typer(
    help="A batch control plane for Kubernetes.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PANELS = {
    "The embedded cluster": (demo.demo, local.up, local.down),
    "Work with jobs": (jobs.submit, jobs.get, jobs.logs, jobs.suspend, jobs.resume, jobs.delete),
    "See quota": (queues.queues, queues.explain),
    "Work with schedules": (schedules.schedules, schedules.trigger),
    "Run batchyard": (operate.install, operate.uninstall, operate.watch),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"batchyard {version('batchyard')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="batchyard")
    except Problem as problem:
        show_error(str(problem))
        sys.exit(1)
