"""The manifests in examples/. A unit test fails on any that no test takes from here."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
PLAIN_EXAMPLES = sorted(EXAMPLES.glob("*.yaml"))
"""Each is a job that completes by itself, and one test runs them all."""


def example(name):
    return EXAMPLES / name
