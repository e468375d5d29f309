"""Follows a page of the manual as its reader would, and checks that it tells the truth.

A code block whose first line is a comment with a file's name is saved as that file. In a `console`
block, each line after `$ ` is run, and must print the lines below it. There, `...` stands for any
text, or on a line of its own for any lines. A command must succeed, unless `echo $?` follows it.
"""

import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from batchyard.local.binaries import install_binaries
from tests.support.cli import Cli
from tests.support.examples import EXAMPLES
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
GUIDES = ROOT / "docs/guides"

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_FILE_NAME = re.compile(r"# ([\w/-]+\.\w+)\n")
_ONLY_READS = re.compile(r"(batchyard|kubectl) (get|queues|explain|nodes|schedules|logs)\b")
_VARIES = (
    r"(?!2026-01)\d{4}-\d\d-\d\d(T[\d:]+Z)?",  # Dates, except the past ticks that a guide names.
    r"^\d\d:\d\d:\d\d",
    r"(?<![\w.])(\d+m)?\d+s\b",  # Ages and waits.
    r"\b(in|under) (\d+[hms])+\b",  # How long it is until something.
    r"(?<=\w)-([0-9a-f]{5}|[tr][0-9a-f]{6,})\b",  # The suffixes of generated names.
)


@dataclass(frozen=True)
class Command:
    line: str
    prints: str


def blocks(text):
    """The language and the content of each code block."""
    return _BLOCK.findall(text)


def commands(console_block):
    parts = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", console_block, re.MULTILINE)
    return [Command(*part) for part in parts]


def matches(shown, printed):
    """Whether `printed` is what the page shows, apart from times, suffixes and column widths."""
    pattern = "".join(
        r"(.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in _stable_lines(shown)
    )
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in _stable_lines(printed))))


def _stable_lines(text):
    for pattern in _VARIES:
        text = re.sub(pattern, "~", text, flags=re.MULTILINE)
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if not line.startswith("Using ")]  # It names the cluster.


class Reader:
    """Works in `folder`, which stands for both the checkout and the home folder."""

    def __init__(self, folder, **settings):
        self.folder = folder
        (folder / "examples").symlink_to(EXAMPLES)
        self.environment = Cli(folder, **settings).environment
        path = (Path(sys.executable).parent, install_binaries(print), self.environment["PATH"])
        self.environment["PATH"] = ":".join(map(str, path))
        self._last_code = 0

    def run(self, line):
        """Returns the exit code, and standard output and error as a terminal would mix them."""
        done = subprocess.run(
            ["bash", "-c", f"(exit {self._last_code}); {line}"],
            cwd=self.folder,
            env=self.environment | {"PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=240,
        )
        self._last_code = done.returncode
        return done.returncode, done.stdout

    def follow(self, text):
        assert "```console" in text
        for language, content in blocks(text):
            if named := _FILE_NAME.match(content):
                (self.folder / named[1]).parent.mkdir(exist_ok=True)
                (self.folder / named[1]).write_text(content)
            elif language == "console":
                found = commands(content)
                for command, following in zip(found, [*found[1:], None], strict=True):
                    may_fail = following is not None and following.line == "echo $?"
                    self._check(command, may_fail)

    def _check(self, command, may_fail):
        def is_as_shown():
            code, printed = self.run(command.line)
            report = f"$ {command.line}\n{printed}Its code is {code}. The page shows:\n"
            assert matches(command.prints, printed), report + command.prints
            assert code == 0 or may_fail, report + command.prints
            return True

        # A test types faster than a person, so the cluster may not have caught up yet.
        eventually(is_as_shown, seconds=180 if _ONLY_READS.match(command.line) else 0, every=0.5)


@contextmanager
def guides_cluster(folder):
    """Starts the cluster as the guides' first page says. Yields the settings that reach it."""
    [(_, start)] = blocks((GUIDES / "README.md").read_text())
    home = folder / "cluster"
    reader = Reader(folder, BATCHYARD_HOME=home)
    try:
        code, printed = reader.run(start)
        assert code == 0, printed
        assert f"export KUBECONFIG={home}/kubeconfig" in printed
        if "user namespaces" in printed:
            pytest.skip(printed)
        yield {"BATCHYARD_HOME": home, "KUBECONFIG": home / "kubeconfig"}
    finally:
        reader.run("batchyard down")
