"""The ledger's rows and log: on a real Redis, and on the stand-in that admission's tests use."""

import itertools

import pytest

from shared.store.keys import Key
from shared.store.leases import KeyLease
from shared.store.ledgers import LOGGED_COMMITS, LedgerReader, Row
from shared.store.scripts import Scripts
from shared.store.streams import CacheUpdate, StreamLease
from tests.support.quota_world import Store

KEY = Key("c")


class Real:
    def __init__(self, client):
        self.scripts = Scripts(client, lambda: 1000)
        self.reader = LedgerReader(self.scripts, KEY)
        stream = StreamLease.acquire(self.scripts, "s")
        [self.wake_up] = stream.post_page(
            [CacheUpdate("x", {"metadata": {"uid": "x"}}, [KEY], False)]
        )
        stream.end_list("1")

    def commit(self, *rows):
        lease = KeyLease.acquire(self.scripts, self.wake_up, ["s"])
        [self.wake_up] = lease.commit(ledger=rows, again=True)
        return lease.ledger.next_version


class StandIn:
    def __init__(self, _):
        self.reader, self.versions = Store(), itertools.count()

    def commit(self, *rows):
        self.reader.next_version = next(self.versions)
        self.reader.commit(rows)
        return self.reader.next_version


@pytest.fixture(params=[Real, StandIn])
def ledger(request, empty_redis):
    return request.param(empty_redis)


def test_a_process_that_is_behind_reads_each_changed_row_once(ledger):
    kept, gone = Row("a", "kept", "1"), Row("b", "gone", None)
    first = ledger.commit(kept, Row("a", "changed", "1"), gone._replace(text="1"))
    ledger.commit(Row("a", "changed", "2"), gone)
    ledger.commit()
    last = ledger.commit(changed := Row("a", "changed", "3"))

    assert sorted(ledger.reader.rows_changed_since(first)) == [changed, gone]
    assert ledger.reader.rows_changed_since(last) == []
    assert sorted(ledger.reader.rows(["a", "b"])) == [changed, kept]
    assert ledger.reader.rows(["b"]) == []


def test_a_version_that_was_never_committed_cannot_be_caught_up_from(ledger):
    assert ledger.reader.rows_changed_since("unknown") is None
    ledger.commit(Row("a", "x", "1"))
    assert ledger.reader.rows_changed_since("unknown") is None


def test_the_log_is_bounded(empty_redis):
    ledger = Real(empty_redis)
    oldest, next_oldest, *_ = [ledger.commit() for _ in range(LOGGED_COMMITS + 1)]

    assert ledger.reader.rows_changed_since(oldest) is None
    assert ledger.reader.rows_changed_since(next_oldest) == []
