"""The `batchyard` command as a person runs it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.waiting import eventually

_COMMAND = Path(sys.executable).parent / "batchyard"


class Cli:
    """It can reach no cluster but the one in `settings`. Leaving it kills what still runs."""

    def __init__(self, folder, *flags, **settings):
        foreign = ("KUBE", "BATCHYARD_", "XDG_STATE_HOME")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        own = {"HOME": folder, "XDG_CACHE_HOME": cache, **settings}
        self.environment |= {name: str(value) for name, value in own.items()}
        self.folder, self.flags, self._runs = folder, flags, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for run in self._runs:
            run.popen.kill()
            run.popen.wait()

    def __call__(self, *arguments, stdin=""):
        return self.start(*arguments, stdin=stdin).finish()

    def start(self, verb, *arguments, stdin=""):
        """`stdin` is text, or a list of objects."""
        stem = self.folder / f"run-{len(self._runs)}"
        text = stdin if isinstance(stdin, str) else "\n".join(map(json.dumps, stdin))
        stem.with_suffix(".in").write_text(text)
        self._runs.append(Run([_COMMAND, verb, *self.flags, *arguments], self.environment, stem))
        return self._runs[-1]


class Run:
    def __init__(self, command, environment, stem):
        self._stem = stem
        with (
            stem.with_suffix(".in").open() as stdin,
            stem.with_suffix(".out").open("w") as stdout,
            stem.with_suffix(".err").open("w") as stderr,
        ):
            self.popen = subprocess.Popen(
                command,
                env=environment,
                cwd=stem.parent,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
                # Tests that run in a shell's background would pass on that they ignore Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def out(self):
        return self._stem.with_suffix(".out").read_text()

    @property
    def err(self):
        return self._stem.with_suffix(".err").read_text()

    @property
    def code(self):
        return self.popen.returncode

    def wait_for(self, text, seconds=60):
        def printed():
            assert text in self.out + self.err, self.out + self.err
            return True

        eventually(printed, seconds)
        return self

    def finish(self):
        self.popen.wait(timeout=240)
        assert "Traceback" not in self.err, self.err
        return self
