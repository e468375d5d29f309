"""Every scenario, by the name that its tests have."""

from tests.simulation.fields import kuberay, kueue, volcano

_ALL = [*volcano.SCENARIOS, *kueue.SCENARIOS, *kuberay.SCENARIOS]
SCENARIOS = {f"{each.subject['kind']} {each.name}": each for each in _ALL}
assert len(SCENARIOS) == len(_ALL), "two scenarios of one kind have the same name"
