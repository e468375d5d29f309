"""A key's ledger: tables and sorted sets that its controller derives from the cache.

A ledger changes only in the commit that drops the mail it was derived from, so the two always
agree, in a snapshot too. After a loss every object is mailed, which builds it again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from shared.store.keys import Key
from shared.store.scripts import Scripts

LedgerChanges = tuple[Sequence[tuple[str, str, str | None]], Sequence[tuple[str, str, bool]]]
"""Rows as (table, name, text or None to delete), then members as (index, member, is present)."""


@dataclass(frozen=True)
class LedgerReader:
    """With a token, every read raises LeaseLost once the lease has ended."""

    scripts: Scripts
    key: Key
    token: str | None = None

    def rows(self, table: str, names: Sequence[str]) -> list[str | None]:
        return list(self._read(table=table, names=names))

    def all_rows(self, table: str) -> dict[str, str]:
        flat = self._read(table=table)
        return dict(zip(flat[::2], flat[1::2], strict=True))

    def first(self, indexes: Sequence[str], count: int) -> list[list[str]]:
        """The first members of each index, in alphabetical order."""
        return [list(members) for members in self._read(indexes=indexes, count=count)]

    def _read(self, **what: object) -> list[str]:
        return list(self.scripts.run("read_ledger", key=str(self.key), token=self.token, **what))
