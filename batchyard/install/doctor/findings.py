"""What a check found, and how that is shown."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum

from batchyard.client.text import Styled, show_json, show_wrapped
from shared.api.events import name_some

_NAMED = 4
_INCOMPLETE = 6


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    UNKNOWN = "unknown"


_STYLES = {Status.OK: "green", Status.FAILED: "bold red"}


@dataclass(frozen=True)
class Finding:
    status: Status
    message: str
    fix: str = ""
    details: Sequence[str] = ()
    """In full, what the message names only the first few of."""


Report = dict[str, list[Finding]]
"""By check."""


def some_of(names: Sequence[str]) -> str:
    return name_some(names[:_NAMED], len(names))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def exit_code(report: Report) -> int:
    statuses = {finding.status for findings in report.values() for finding in findings}
    return 1 if Status.FAILED in statuses else _INCOMPLETE if Status.UNKNOWN in statuses else 0


def show_report(report: Report, *, as_json: bool) -> None:
    rows = [(check, finding) for check, findings in report.items() for finding in findings]
    if as_json:
        show_json({"checks": [{"check": check} | asdict(finding) for check, finding in rows]})
        return
    for check, finding in rows:
        status = Styled(f"{finding.status:<9}", _STYLES.get(finding.status, "yellow"))
        show_wrapped(status, Styled(f"{check:<12}", "bold"), text=finding.message)
        if finding.fix:
            show_wrapped(f"{'':<21}", Styled("fix: ", "bold"), text=finding.fix)
