"""Chooses the victims to evict, so that a pending Workload fits.

Every victim is needed: with any one of them spared, the preemptor would not fit. And every victim
is justified by the state that results, not only by the one in which it was picked. Otherwise it
could be entitled to take the quota straight back.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from shared.admission.candidates import Candidate, Group, cheapest_first
from shared.admission.capacity import Capacities
from shared.admission.config import ClusterQueueInfo
from shared.admission.quota import Allocation, FlavorResource, QuotaNode
from shared.api.kueue.configuration import PreemptionStrategy

_SEARCHES = 16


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
        outranked_in: Callable[[ClusterQueueInfo], Iterator[Candidate]],
    ) -> list[Victim] | None:
        """`outranked_in` gives a queue's candidates from the cheapest up."""
        if self._capacities.fits(self._allocation):
            return []
        if not all(map(self._may_preempt_for, self._lacking)):
            return None
        exposed = {
            queue.node: queue
            for queue in queues
            if queue.node is self._home or self._is_borrower(queue.node, self._lacking)
        }

        def read(node: QuotaNode) -> Iterator[Candidate]:
            return filter(self._at_stake, outranked_in(exposed[node]))

        if any(queue.asks_by_usage for queue in exposed.values()):
            everyone = [each for node in exposed for each in read(node)]
            return self._search([Group.of(cheapest_first(everyone))])
        return self._search([Group([node for node in exposed if next(read(node), None)], read)])

    def _search(self, groups: Sequence[Group]) -> list[Victim] | None:
        """It takes from a group only when those before it are not enough."""
        for may_borrow in self._passes({node for group in groups for node in group.nodes}):
            if not (may_borrow or self._could_avoid_borrowing(groups)):
                continue
            left = groups
            for _ in range(_SEARCHES):
                if not (taken := self._take(self._in_order(left, may_borrow), may_borrow)):
                    break
                reasons = self._reasons(taken)
                if all(reasons.values()):
                    return [Victim(candidate, reason) for candidate, reason in reasons.items()]
                unjustified = {each for each, reason in reasons.items() if not reason}
                left = [replace(group, spared=group.spared | unjustified) for group in left]
        return None

    def _could_avoid_borrowing(self, groups: Sequence[Group]) -> bool:
        """Only victims in its own queue help with that. The test saves taking all the others."""
        quota, home = self._quota, self._home
        own = chain.from_iterable(group.at(home) for group in groups if home in group.nodes)
        gone: list[Candidate] = []
        while (borrows := quota.borrowing_level(self._allocation)) and (each := next(own, None)):
            quota.release(each.allocation)
            gone.append(each)
        for each in gone:
            quota.charge(each.allocation)
        return not borrows

    def _in_order(self, groups: Sequence[Group], may_borrow: bool) -> Iterator[Candidate]:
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

    def _passes(self, nodes: set[QuotaNode]) -> Sequence[bool]:
        """Whether the preemptor may end up borrowing, in each attempt."""
        others = nodes - {self._home}
        if not self._preemptor.may_borrow:
            return [False]
        if self._fair or not others:
            return [True]
        if self._policy.borrow_within_cohort.policy == "Never" and not self._reclaimable(others):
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

    def _by_right(self, group: Group, may_borrow: bool) -> Iterator[Candidate]:
        """First those who borrow our quota, then other borrowers, then those in our own queue."""
        others = [node for node in group.nodes if node is not self._home]
        reclaimable = self._reclaimable(others)
        are_safe = may_borrow and self._policy.borrow_within_cohort.policy == "Never"
        borrowers = () if are_safe else set(others) - reclaimable
        for candidate in chain(group.merged(reclaimable), group.merged(borrowers)):
            node = candidate.queue.node
            allowed = node in reclaimable or not may_borrow or self._yields_to_borrower(candidate)
            if allowed and self._is_borrower(node, self._at_stake(candidate)):
                yield candidate
        if self._home in group.nodes:
            yield from group.at(self._home)

    def _by_share(self, group: Group) -> Iterator[Candidate]:
        """From the highest share down. First come those whose side would still have at least our
        final share without them, and then those whose side has more than that so far."""
        share = self._quota.share
        for final_share in (each == "LessThanOrEqualToFinalShare" for each in self._fair):
            rest = {node: group.at(node) for node in group.nodes}
            firsts = filter(None, (next(each, None) for each in rest.values()))
            heads = {each.queue.node: each for each in sorted(firsts, key=group.position)}
            passed: list[Candidate] = []
            while heads:
                with self._capacities.charged(self._allocation):
                    node = max(heads, key=lambda each: [share(n) for n in reversed(each.path)])
                candidate = heads[node]
                if following := next(rest[node], None):
                    heads[node] = following
                else:
                    del heads[node]
                if node is self._home or self._is_fair_to_evict(candidate, final_share):
                    yield candidate
                else:
                    passed.append(candidate)
            group = Group.of(passed)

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

    def _reclaimable(self, others: Iterable[QuotaNode]) -> set[QuotaNode]:
        """The answer is the same for all queues of one cohort, so it is worked out once."""
        by_cohort: dict[QuotaNode | None, list[QuotaNode]] = {}
        for node in others:
            by_cohort.setdefault(node.parent, []).append(node)
        found = (nodes for nodes in by_cohort.values() if self._may_reclaim_from(nodes[0]))
        return set(chain.from_iterable(found))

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


def _below_fork(node: QuotaNode, other: QuotaNode) -> list[QuotaNode]:
    """`node` and its ancestors, up to but without the first that it shares with `other`."""
    return [each for each in node.path if each not in other.path]
