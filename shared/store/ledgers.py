"""A key's ledger: tables of rows that its controller derives from the cache.

A ledger changes only in the commit that drops the mail it was derived from, so the two always
agree, in a Redis snapshot too. After a loss every object is mailed, which builds it again.

Each commit also logs which rows it changed, under its lease's token. A process that keeps the
ledger in memory can therefore catch up without reading all of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shared.store.keys import Key
from shared.store.scripts import Scripts

LOGGED_COMMITS = 256


class Row(NamedTuple):
    table: str
    name: str
    text: str | None
    """None for a row that is deleted."""


@dataclass(frozen=True)
class LedgerReader:
    """With a token, every read raises LeaseLost once the lease has ended."""

    scripts: Scripts
    key: Key
    token: str | None = None

    @property
    def next_version(self) -> str | None:
        """What the ledger's version will be once this turn has committed."""
        return self.token

    def rows(self, tables: Sequence[str]) -> list[Row]:
        return self._read(tables=tables) or []

    def rows_changed_since(self, version: str) -> list[Row] | None:
        """None if the log lacks that version: it is too old, was lost, or was never committed."""
        return self._read(since=version)

    def _read(self, **what: object) -> list[Row] | None:
        found = self.scripts.run("read_ledger", key=str(self.key), token=self.token, **what)
        return None if found is None else [Row(*row) for row in found]
