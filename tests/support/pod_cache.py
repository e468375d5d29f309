"""What a turn that reads only changed pods asks of its context."""

from types import SimpleNamespace

from shared.api.objects import full_name
from shared.store.leases import Change, Members


class Turn:
    """Takes trimmed pods. The mail of those that are named in `late` came after the lease."""

    key = SimpleNamespace(namespace="default")

    def __init__(self, watch, before, pods, gone, late=()):
        before, self._pods = ({full_name(pod): pod for pod in each} for each in (before, pods))
        self._gone = list(gone)
        self._changed = {n for n in (*before, *self._pods) if before.get(n) != self._pods.get(n)}
        self._changed |= set(map(full_name, self._gone))
        self.member_counts = {watch.stream: len(self._pods)}
        mailed = self._changed - {f"default/{name}" for name in late}
        self.mail = [Change(0, watch.stream, name) for name in mailed]

    def members(self, _):
        return Members(list(self._pods.values()), self._gone)

    def changed_members(self, _, also):
        wanted = {*self._changed, *also}
        return Members([pod for name, pod in self._pods.items() if name in wanted], self._gone)

    def look_up(self, _, names):
        return {name: self._pods[name] for name in names if name in self._pods}
