"""What can be told of batchyard's rights without a cluster."""

from itertools import product

import yaml

from batchyard.install.rbac import CLUSTER, RIGHTS, SERVED
from tests.support.chart import CHART
from workers.registry import CONTROLLERS


def granted(rules):
    return {
        each
        for rule in rules
        for each in product(rule["apiGroups"], rule["resources"], rule["verbs"])
        if "resourceNames" not in rule
    }


def test_the_watch_process_may_read_exactly_what_the_controllers_watch():
    resources = {watch.resource for each in CONTROLLERS.values() for watch in each.watches}
    rules = [*RIGHTS["watch"][CLUSTER], *RIGHTS["watch"][SERVED]]

    assert granted(rules) - {("", "events", "create")} == {
        (resource.group, resource.plural, verb)
        for resource in resources
        for verb in ("list", "watch")
    }


def test_no_rule_has_a_wildcard_or_lets_its_holder_gain_more():
    rules = [rule for scopes in RIGHTS.values() for each in scopes.values() for rule in each]
    words = {
        word for rule in rules for f in ("apiGroups", "resources", "verbs") for word in rule[f]
    }
    assert words.isdisjoint({"*", "bind", "escalate", "impersonate", "pods/exec"})


def test_the_charts_copy_is_up_to_date():
    copy = yaml.safe_load((CHART / "rights.yaml").read_text())

    assert copy == RIGHTS, "run: python -m batchyard.install.rbac > deploy/chart/rights.yaml"
