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

    print(files("batchyard.cli.completion").joinpath(f"script.{shell}").read_text(), end="")
