"""Structured logs on standard error: readable on a terminal, one JSON object a line elsewhere."""

import logging
import sys
import threading
import time
from contextvars import ContextVar

import structlog
from structlog.typing import EventDict, Processor

from shared.errors import Problem
from shared.settings import describe_unserved, settings

log = structlog.get_logger()
current_key: ContextVar[str] = ContextVar("key", default="")
"""Added to every line, libraries' too. A thread that works for the turn copies the context."""

_REPEAT_SECONDS = 60
_logged_at: dict[str, float] = {}
_lock = threading.Lock()


def log_retry(error: Exception) -> None:
    """Logs an error that will be retried, once a minute, so an outage does not flood the log."""
    now = time.monotonic()
    with _lock:
        for text, at in list(_logged_at.items()):
            if now - at > _REPEAT_SECONDS:
                del _logged_at[text]
        if _logged_at.setdefault(str(error), now) == now:
            log.error(f"{error}; retrying", exc_info=not isinstance(error, Problem))


def _add_key(_logger: object, _level: str, line: EventDict) -> EventDict:
    if key := current_key.get():
        line["key"] = key
    return line


def render_for_terminal(logger: object, level: str, line: EventDict) -> str:
    """Escapes control characters in the message. The renderer escapes the other fields itself."""
    for name in {"event", "exception"} & line.keys():
        line[name] = "".join(
            each if each.isprintable() or each == "\n" else repr(each)[1:-1]
            for each in str(line[name])
        )
    return structlog.dev.ConsoleRenderer(repr_native_str=True)(logger, level, line)


def configure_logging() -> None:
    level = logging.getLevelNamesMapping()[settings().log_level.upper()]
    processors: list[Processor] = [
        _add_key,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        # Plain tracebacks, since the rich ones print local variables, which may be credentials.
        structlog.processors.format_exc_info,
    ]
    renderer: Processor = (
        render_for_terminal if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*processors, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )

    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=processors)
    )
    logging.basicConfig(handlers=[libraries], level=max(level, logging.WARNING), force=True)
    logging.captureWarnings(True)
    if unserved := describe_unserved(settings()):
        log.warning(unserved)
