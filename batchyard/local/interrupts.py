"""Ends a command that holds a cluster in such a way that its cleanup runs."""

import signal

STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def interrupt_once() -> None:
    """From now on, the first request to stop raises KeyboardInterrupt."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:  # As in nohup.
            signal.signal(number, _interrupt)


def _interrupt(*_: object) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)  # A second one must not cut the cleanup short.
    raise KeyboardInterrupt
