"""Chooses the victims to evict, so that a pending Workload fits.

Every victim is needed: with any one of them spared, the preemptor would not fit. And every victim
is justified by the state that results, not only by the one in which it was picked. Otherwise it
could be entitled to take the quota straight back.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shared.admission.capacity import Capacities
from shared.admission.config import ClusterQueueInfo
from shared.admission.quota import Allocation, FlavorResource, QuotaNode
from shared.api.kueue.configuration import PreemptionStrategy

_SEARCHES = 16


@dataclass(frozen=True, eq=False)
class Candidate:
    uid: str
    queue: ClusterQueueInfo
    priority: int
    queued_at: int
    since: float
    allocation: Allocation
    running: bool = True
    """False for a nominee, which loses no work if its quota is taken away."""
    protected_until: float = 0
    """When its queue's min-runtime ends for it, if that is still to come."""
    used: float = 0
    """Its LocalQueue's score, where its queue admits by usage."""
    owner: str = ""

    @property
    def cost(self) -> tuple[float, bool, int, float, int, str]:
        """Of evicting it. Candidates are tried from the cheapest up."""
        age = -self.since, -self.queued_at
        return self.protected_until, self.running, self.priority, *age, self.uid


class Victim(NamedTuple):
    candidate: Candidate
    reason: str


class Preemption(NamedTuple):
    victims: Sequence[Victim]
    """Empty if those who are already stopping will free enough."""
    level: int
    """The preemptor's borrowing level, once they are gone."""
    allocation: Allocation
    """With the nodes that it will then have."""


@dataclass(frozen=True)
class Preemptor:
    queue: ClusterQueueInfo
    priority: int
    queued_at: int
    may_borrow: bool
    may_wait: bool = False
    """It counts on victims that a min-runtime still protects, so it cannot preempt them yet."""
    owner: str = ""
    """Its job, which gains nothing by stopping some of its pods to start others."""

    def reach(self, queue: ClusterQueueInfo) -> float | None:
        """The highest priority that its policy lets it preempt in a queue."""
        policy = self.queue.spec.preemption
        rule = policy.within_cluster_queue if queue is self.queue else policy.reclaim_within_cohort
        protected = queue.inactive or not queue.spec.preemption.reclaimable
        if rule == "Never" or (protected and queue is not self.queue):
            return None
        return float("inf") if rule == "Any" else self.priority - (rule == "LowerPriority")

    def outranks(self, candidate: Candidate) -> bool:
        if self.owner and candidate.owner == self.owner:
            return False
        if not candidate.running and candidate.priority >= self.priority:
            return False  # Otherwise two nominees could displace each other for ever.
        reach = self.reach(candidate.queue)
        if candidate.queue is self.queue and candidate.priority == reach == self.priority:
            return candidate.queued_at > self.queued_at
        return reach is not None and candidate.priority <= reach


class Search:
    """One search for victims. It leaves the capacities as it found them."""

    def __init__(
        self,
        preemptor: Preemptor,
        allocation: Allocation,
        capacities: Capacities,
        fair: Sequence[PreemptionStrategy],
    ) -> None:
        """`fair` has the strategies of fair sharing, and none if that is off."""
        self._preemptor = preemptor
        self._policy = preemptor.queue.spec.preemption
        self._allocation = allocation
        self._home, self._usage, _ = allocation
        self._capacities = capacities
        self._quota = quota = capacities.quota
        self._fair = fair
        self._lacking = [p for p, n in self._usage.items() if n > quota.available(self._home, p)]

    def victims(
        self,
        queues: Sequence[ClusterQueueInfo],
        outranked_in: Callable[[ClusterQueueInfo], Sequence[Candidate]],
    ) -> list[Victim] | None:
        if self._capacities.fits(self._allocation):
            return []
        if not all(map(self._may_preempt_for, self._lacking)):
            return None
        candidates = [
            candidate
            for queue in queues
            if queue.node is self._home or self._is_borrower(queue.node, self._lacking)
            for candidate in outranked_in(queue)
            if self._at_stake(candidate)
        ]
        return self._search([cheapest_first(candidates)])

    def _search(self, groups: Sequence[Sequence[Candidate]]) -> list[Victim] | None:
        """It takes from a group only when those before it are not enough."""
        for may_borrow in self._passes([each for group in groups for each in group]):
            left = groups
            for _ in range(_SEARCHES):
                if not (taken := self._take(self._in_order(left, may_borrow), may_borrow)):
                    break
                reasons = self._reasons(taken)
                if all(reasons.values()):
                    return [Victim(candidate, reason) for candidate, reason in reasons.items()]
                left = [[each for each in group if reasons.get(each, True)] for group in left]
        return None

    def _in_order(
        self, groups: Sequence[Sequence[Candidate]], may_borrow: bool
    ) -> Iterator[Candidate]:
        for group in groups:
            yield from self._by_share(group) if self._fair else self._by_right(group, may_borrow)

    def _may_preempt_for(self, pair: FlavorResource) -> bool:
        amount, home = self._usage[pair], self._home
        return amount <= home.ceiling(pair) and (
            amount <= home.subtree_quota[pair]
            or any(amount <= self._quota.unused(node, pair) for node in home.path[1:-1])
            or self._policy.borrow_within_cohort.policy != "Never"
            or (bool(self._fair) and self._policy.reclaim_within_cohort != "Never")
        )

    def _passes(self, candidates: Sequence[Candidate]) -> Sequence[bool]:
        """Whether the preemptor may end up borrowing, in each attempt."""
        others = {candidate.queue.node for candidate in candidates} - {self._home}
        if not self._preemptor.may_borrow:
            return [False]
        if self._fair or not others:
            return [True]
        if self._policy.borrow_within_cohort.policy == "Never" and not any(
            map(self._may_reclaim_from, others)
        ):
            return [False, True]
        return [True, False]

    def _take(self, ordered: Iterator[Candidate], may_borrow: bool) -> list[Candidate]:
        """Takes candidates until the preemptor fits, then spares each one that it can."""
        capacities = self._capacities

        def fits() -> bool:
            return capacities.fits(self._allocation) and (
                may_borrow or self._quota.borrowing_level(self._allocation) == 0
            )

        taken: list[Candidate] = []
        for candidate in ordered:
            capacities.release(candidate.allocation)
            taken.append(candidate)
            if fits():
                break
        enough, needed = fits(), []
        for candidate in reversed(taken):
            capacities.charge(candidate.allocation)
            if enough and not fits():
                capacities.release(candidate.allocation)
                needed.append(candidate)
        capacities.charge(*(candidate.allocation for candidate in needed))
        return needed[::-1]

    def _by_right(self, candidates: Sequence[Candidate], may_borrow: bool) -> Iterator[Candidate]:
        """First those who borrow our quota, then other borrowers, then those in our own queue."""
        others = {candidate.queue.node for candidate in candidates} - {self._home}
        reclaimable = set(filter(self._may_reclaim_from, others))
        elsewhere = [candidate for candidate in candidates if candidate.queue.node in others]
        for candidate in sorted(elsewhere, key=lambda each: each.queue.node not in reclaimable):
            node = candidate.queue.node
            allowed = node in reclaimable or not may_borrow or self._yields_to_borrower(candidate)
            if allowed and self._is_borrower(node, self._at_stake(candidate)):
                yield candidate
        yield from (candidate for candidate in candidates if candidate.queue.node is self._home)

    def _by_share(self, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
        """From the highest share down. First come those whose side would still have at least our
        final share without them, and then those whose side has more than that so far."""
        share = self._quota.share
        for final_share in (each == "LessThanOrEqualToFinalShare" for each in self._fair):
            by_queue: dict[QuotaNode, deque[Candidate]] = {}
            for candidate in candidates:
                by_queue.setdefault(candidate.queue.node, deque()).append(candidate)
            candidates = []
            while by_queue:
                with self._capacities.charged(self._allocation):
                    node = max(by_queue, key=lambda each: [share(n) for n in reversed(each.path)])
                candidate = by_queue[node].popleft()
                if not by_queue[node]:
                    del by_queue[node]
                if node is self._home or self._is_fair_to_evict(candidate, final_share):
                    yield candidate
                else:
                    candidates.append(candidate)

    def _is_fair_to_evict(self, candidate: Candidate, final_share: bool) -> bool:
        node, share = candidate.queue.node, self._quota.share
        if not self._is_borrower(node, self._at_stake(candidate)):
            return False
        if self._may_reclaim_from(node):
            return True
        ours, theirs = _below_fork(self._home, node)[-1], _below_fork(node, self._home)[-1]
        with self._capacities.charged(self._allocation):
            if not final_share:
                return share(ours) < share(theirs)
            with self._capacities.released([candidate.allocation]):
                return share(ours) <= share(theirs)

    def _reasons(self, taken: Sequence[Candidate]) -> dict[Candidate, str]:
        """Checks each victim as if it were the last to go. An unjustified one gets no reason."""
        with self._capacities.released(candidate.allocation for candidate in taken):
            return {candidate: self._reason(candidate) for candidate in taken}

    def _reason(self, candidate: Candidate) -> str:
        node, at_stake = candidate.queue.node, self._at_stake(candidate)
        if node is self._home:
            return "InClusterQueue"
        with self._capacities.charged(candidate.allocation):
            if self._may_reclaim_from(node):
                return "InCohortReclamation"
            if self._fair:
                final_share = "LessThanInitialShare" not in self._fair
                is_fair = self._is_fair_to_evict(candidate, final_share)
                return "InCohortFairSharing" if is_fair else ""
            if self._yields_to_borrower(candidate) and self._is_borrower(node, at_stake):
                return "InCohortReclaimWhileBorrowing"
        return ""

    def _at_stake(self, candidate: Candidate) -> list[FlavorResource]:
        """What it holds of that which the preemptor lacks."""
        return [pair for pair in self._lacking if pair in candidate.allocation.usage]

    def _is_borrower(self, node: QuotaNode, pairs: Sequence[FlavorResource]) -> bool:
        return all(self._quota.borrows(each, pairs) for each in _below_fork(node, self._home))

    def _may_reclaim_from(self, other: QuotaNode) -> bool:
        """Does the request fit the quota of our queue, or of a cohort that `other` is not in?"""
        ours = _below_fork(self._home, other)
        with self._capacities.charged(self._allocation):
            return not all(self._quota.borrows(each, self._usage) for each in ours)

    def _yields_to_borrower(self, candidate: Candidate) -> bool:
        rule = self._policy.borrow_within_cohort
        threshold = rule.max_priority_threshold
        return (
            rule.policy == "LowerPriority"
            and candidate.priority < self._preemptor.priority
            and (threshold is None or candidate.priority <= threshold)
        )


def cheapest_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    """In a queue that admits by usage, the LocalQueue that has used most goes first. Scores do not
    compare between queues, so each queue keeps the places that its candidates have by cost."""
    by_cost = sorted(candidates, key=lambda each: each.cost)
    if not any(each.used for each in candidates):
        return by_cost
    by_queue: dict[ClusterQueueInfo, deque[Candidate]] = {}
    for each in sorted(by_cost, key=lambda each: (each.protected_until, each.running, -each.used)):
        by_queue.setdefault(each.queue, deque()).append(each)
    return [by_queue[each.queue].popleft() for each in by_cost]


def _below_fork(node: QuotaNode, other: QuotaNode) -> list[QuotaNode]:
    """`node` and its ancestors, up to but without the first that it shares with `other`."""
    return [each for each in node.path if each not in other.path]
