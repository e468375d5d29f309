"""The `batchyard` command."""

import sys
from collections.abc import Callable
from inspect import signature
from typing import Annotated

import typer

from batchyard.cli.commands import (
    completion,
    jobs,
    local,
    operate,
    queues,
    run,
    schedules,
    usage,
    what_if,
)
from batchyard.cli.commands.options import Context, Kubeconfig, Namespace
from batchyard.client.text import show, show_error
from shared.errors import Problem

app = typer.Typer(
    help="A batch control plane for Kubernetes.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "The embedded cluster": (local.demo, local.up, local.down),
    "Work with jobs": (
        run.run,
        jobs.submit,
        jobs.get,
        jobs.logs,
        jobs.wait,
        jobs.suspend,
        jobs.resume,
        jobs.delete,
    ),
    "See quota": (queues.queues, queues.explain, queues.nodes, usage.usage),
    "Look ahead": (what_if.plan, what_if.replay),
    "Work with schedules": (schedules.schedules, schedules.trigger),
    "Run batchyard": (operate.install, operate.uninstall, operate.watch, operate.doctor),
    "Set up your shell": (completion.completion,),
}
# Whatever follows the program's name belongs to the program, even without `--`.
_SETTINGS = {"run": {"allow_interspersed_args": False}}
_COMMANDS = {
    command.__name__: app.command(
        rich_help_panel=panel, context_settings=_SETTINGS.get(command.__name__)
    )(command)
    for panel, commands in _PANELS.items()
    for command in commands
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"batchyard {version('batchyard')}")
        raise typer.Exit


@app.callback()
def _options(
    ctx: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True),
    ] = False,
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    # As in kubectl, these may also come before the command's name, which lets an alias hold them.
    flags = {"namespace": namespace, "context": context, "kubeconfig": kubeconfig}
    given = {name: value for name, value in flags.items() if value is not None}
    command = str(ctx.invoked_subcommand)
    for name in given:
        if name not in signature(_COMMANDS[command]).parameters:
            ctx.fail(f"`batchyard {command}` takes no --{name}")
    ctx.default_map = {command: given}


def main() -> None:
    try:
        app(prog_name="batchyard")
    except Problem as problem:
        show_error(str(problem))
        sys.exit(1)
