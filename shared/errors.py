"""Errors that are reported as one line, never as a traceback."""


class Problem(Exception):
    """An error that a person can fix. The message names the cause, and the fix if known."""


class Unreachable(Problem):
    """A server gave no answer. A write that ends this way may still have landed."""
