"""How long to wait before trying again."""

_FIRST_SECONDS = 0.25
_LONGEST_SECONDS = 30.0


def backoff_seconds(failures: int) -> float:
    """Doubles with each failure in a row, up to a limit, and never gives up."""
    return min(_FIRST_SECONDS * 2.0 ** min(failures - 1, 16), _LONGEST_SECONDS)
