"""Python's garbage collector, tuned for processes that parse much JSON and make few cycles."""

import gc

_ALLOCATIONS_PER_PASS = 20_000


def collect_less_often() -> None:
    """Call it after the imports, which the collector would otherwise search again and again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_PASS)
