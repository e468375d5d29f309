"""Chooses whom to evict, so that a pending Workload fits.

Every victim is needed: with any one of them spared, the preemptor would not fit. And every victim
is justified by the state that results, not only by the one in which it was picked. Otherwise it
could be entitled to take the quota straight back.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from workers.controllers.admission.queues import Queue
from workers.controllers.admission.tree import Node, Pair, Usage

_SEARCHES = 16


@dataclass(frozen=True, eq=False)
class Holder:
    uid: str
    queue: Queue
    priority: int
    queued_at: int
    since: float
    usage: Usage
    running: bool = True
    """False for a claim, which costs nothing to take away."""

    @property
    def cost(self) -> tuple[bool, int, float, int, str]:
        return self.running, self.priority, -self.since, -self.queued_at, self.uid


class Victim(NamedTuple):
    holder: Holder
    reason: str


@dataclass(frozen=True)
class Preemptor:
    queue: Queue
    priority: int
    queued_at: int
    may_borrow: bool

    def reach(self, queue: Queue) -> float | None:
        """The highest priority that its policy lets it preempt in a queue."""
        policy = self.queue.spec.preemption
        rule = policy.within_cluster_queue if queue is self.queue else policy.reclaim_within_cohort
        sheltered = queue.obstacle or not queue.spec.preemption.reclaimable
        if rule == "Never" or (sheltered and queue is not self.queue):
            return None
        return float("inf") if rule == "Any" else self.priority - (rule == "LowerPriority")

    def outranks(self, holder: Holder) -> bool:
        if not holder.running and holder.priority >= self.priority:
            return False  # Claims that could displace each other might never rest.
        reach = self.reach(holder.queue)
        if holder.queue is self.queue and holder.priority == reach == self.priority:
            return holder.queued_at > self.queued_at
        return reach is not None and holder.priority <= reach


Candidates = Callable[[Queue], Sequence[Holder]]
"""The holders in a queue that the preemptor outranks."""


class Search:
    """One search for victims. It leaves the tree as it found it."""

    def __init__(self, preemptor: Preemptor, usage: Usage, fair: bool) -> None:
        self._preemptor = preemptor
        self._home = preemptor.queue.node
        self._policy = preemptor.queue.spec.preemption
        self._usage = usage
        self._fair = fair
        self._contested = [p for p, amount in usage.items() if amount > self._home.available(p)]

    def victims(self, queues: Sequence[Queue], candidates: Candidates) -> list[Victim] | None:
        if not self._contested:
            return []
        if not all(map(self._may_preempt_for, self._contested)):
            return None
        holders = [
            holder
            for queue in queues
            if queue.node is self._home or self._is_borrower(queue.node, self._contested)
            for holder in candidates(queue)
            if any(pair in holder.usage for pair in self._contested)
        ]
        holders.sort(key=lambda holder: holder.cost)
        for may_borrow in self._passes(holders):
            left = holders
            for _ in range(_SEARCHES):
                offered = self._by_share(left) if self._fair else self._by_right(left, may_borrow)
                if not (taken := self._take(offered, may_borrow)):
                    break
                reasons = self._reasons(taken)
                if all(reasons.values()):
                    return [Victim(holder, reason) for holder, reason in reasons.items()]
                left = [holder for holder in left if reasons.get(holder, True)]
        return None

    def _may_preempt_for(self, pair: Pair) -> bool:
        amount, home = self._usage[pair], self._home
        return amount <= home.ceiling(pair) and (
            amount <= home.pool[pair]
            or any(amount <= node.pool[pair] - node.usage[pair] for node in home.path[1:-1])
            or self._policy.borrow_within_cohort.policy != "Never"
            or (self._fair and self._policy.reclaim_within_cohort != "Never")
        )

    def _passes(self, holders: Sequence[Holder]) -> Sequence[bool]:
        """Whether the preemptor may end up borrowing, in each attempt."""
        foreign = {holder.queue.node for holder in holders} - {self._home}
        if not self._preemptor.may_borrow:
            return [False]
        if self._fair or not foreign:
            return [True]
        if self._policy.borrow_within_cohort.policy == "Never" and not any(
            map(self._is_entitled, foreign)
        ):
            return [False, True]
        return [True, False]

    def _take(self, offered: Iterator[Holder], may_borrow: bool) -> list[Holder]:
        """Takes holders until the preemptor fits, then gives back each one that it can."""

        def fits() -> bool:
            return self._home.fits(self._usage) and (
                may_borrow or self._home.borrowing_level(self._usage) == 0
            )

        taken: list[Holder] = []
        for holder in offered:
            holder.queue.node.charge(holder.usage, -1)
            taken.append(holder)
            if fits():
                break
        enough, needed = fits(), []
        for holder in reversed(taken):
            holder.queue.node.charge(holder.usage)
            if enough and not fits():
                holder.queue.node.charge(holder.usage, -1)
                needed.append(holder)
        for holder in needed:
            holder.queue.node.charge(holder.usage)
        return needed[::-1]

    def _by_right(self, holders: Sequence[Holder], may_borrow: bool) -> Iterator[Holder]:
        """Borrowers of what is ours, then other borrowers, then our own."""
        others = {holder.queue.node for holder in holders} - {self._home}
        entitled = set(filter(self._is_entitled, others))
        foreign = [holder for holder in holders if holder.queue.node in others]
        for holder in sorted(foreign, key=lambda holder: holder.queue.node not in entitled):
            node = holder.queue.node
            allowed = node in entitled or not may_borrow or self._yields_to_borrower(holder)
            if allowed and self._is_borrower(node, self._at_stake(holder)):
                yield holder
        yield from (holder for holder in holders if holder.queue.node is self._home)

    def _by_share(self, holders: Sequence[Holder]) -> Iterator[Holder]:
        """From the highest share down: first those whose loss leaves their side no worse off than
        ours, then those whose side is better off so far."""
        for gentle in (True, False):
            lines: dict[Node, deque[Holder]] = {}
            for holder in holders:
                lines.setdefault(holder.queue.node, deque()).append(holder)
            holders = []
            while lines:
                with self._home.supposing(self._usage):
                    node = max(lines, key=lambda node: [n.share() for n in reversed(node.path)])
                holder = lines[node].popleft()
                if not lines[node]:
                    del lines[node]
                if node is self._home or self._is_fair_game(holder, gentle):
                    yield holder
                else:
                    holders.append(holder)

    def _is_fair_game(self, holder: Holder, gentle: bool) -> bool:
        node = holder.queue.node
        if not self._is_borrower(node, self._at_stake(holder)):
            return False
        if self._is_entitled(node):
            return True
        ours, theirs = _below_fork(self._home, node)[-1], _below_fork(node, self._home)[-1]
        with self._home.supposing(self._usage):
            if not gentle:
                return ours.share() < theirs.share()
            with node.supposing(holder.usage, -1):
                return ours.share() <= theirs.share()

    def _reasons(self, taken: Sequence[Holder]) -> dict[Holder, str]:
        """Judges each victim as if it were the last to go. An empty reason means none."""
        with ExitStack() as gone:
            for holder in taken:
                gone.enter_context(holder.queue.node.supposing(holder.usage, -1))
            return {holder: self._reason(holder) for holder in taken}

    def _reason(self, holder: Holder) -> str:
        node = holder.queue.node
        if node is self._home:
            return "InClusterQueue"
        with node.supposing(holder.usage):
            if self._is_entitled(node):
                return "InCohortReclamation"
            if self._fair:
                return "InCohortFairSharing" if self._is_fair_game(holder, gentle=False) else ""
            if self._yields_to_borrower(holder) and self._is_borrower(node, self._at_stake(holder)):
                return "InCohortReclaimWhileBorrowing"
        return ""

    def _at_stake(self, holder: Holder) -> list[Pair]:
        return [pair for pair in self._contested if pair in holder.usage]

    def _is_borrower(self, node: Node, pairs: Sequence[Pair]) -> bool:
        return all(each.borrows(pairs) for each in _below_fork(node, self._home))

    def _is_entitled(self, other: Node) -> bool:
        """Does the request fit the pool of our queue, or of a cohort that `other` is not in?"""
        with self._home.supposing(self._usage):
            return not all(each.borrows(self._usage) for each in _below_fork(self._home, other))

    def _yields_to_borrower(self, holder: Holder) -> bool:
        rule = self._policy.borrow_within_cohort
        threshold = rule.max_priority_threshold
        return (
            rule.policy == "LowerPriority"
            and holder.priority < self._preemptor.priority
            and (threshold is None or holder.priority <= threshold)
        )


def _below_fork(node: Node, other: Node) -> list[Node]:
    """`node` and its ancestors, up to the first that it shares with `other`."""
    return [each for each in node.path if each not in other.path]
