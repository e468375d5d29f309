"""The command that sets up a shell."""

from enum import StrEnum
from typing import Annotated

from typer import Argument


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


def completion(shell: Annotated[Shell, Argument(help="The shell that will read it.")]) -> None:
    """Print a shell's completion script, as in `source <(batchyard completion bash)`."""
    from importlib.resources import files

    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    if shell is Shell.BASH:  # Typer's script for bash breaks on --flag=value and on colons.
        print(files("batchyard.cli.completion").joinpath("script.bash").read_text(), end="")
    else:
        variable = "_BATCHYARD_COMPLETE"
        print(get_completion_script(prog_name="batchyard", complete_var=variable, shell=shell))
