"""What can be told of batchyard's RBAC rules without a cluster."""

import pytest

from batchyard.install.rbac import rules_in
from deploy.update_chart import current_files
from shared.api.rbac import split_resource
from shared.api.scope import Scope
from workers.registry import controllers_in

NO_QUOTA = {"quota", "batch", "volcano-queues"}
NO_RAY = {"rayclusters", "rayjobs", "raycronjobs"}
NO_VOLCANO = {"jobs", "cronjobs", "volcano-queues"}


def granted(scope, process):
    rules = (rule for rule in rules_in(scope) if rule.process == process and not rule.name)
    return {(verb, rule.resource) for rule in rules for verb in rule.verbs.split()}


@pytest.mark.parametrize("disabled", [set(), NO_QUOTA, NO_RAY, NO_VOLCANO])
def test_the_watch_process_may_read_exactly_what_the_controllers_watch(disabled):
    controllers = controllers_in(Scope(disabled)).values()
    resources = {watch.resource.name for each in controllers for watch in each.watches}

    assert granted(Scope(disabled), "watch") - {("create", "events")} == {
        (verb, resource) for resource in resources for verb in ("list", "watch")
    }


@pytest.mark.parametrize(
    ("disabled", "lost"),
    [
        (NO_QUOTA, ["kueue.x-k8s.io", "priorityclasses", "limitranges"]),
        (NO_RAY, ["ray.io", "rbac.authorization.k8s.io", "serviceaccounts", "services/proxy"]),
        (NO_VOLCANO, ["volcano.sh", "networkpolicies", "persistentvolumeclaims", "pods/log"]),
        (NO_VOLCANO | NO_RAY, ["secrets", "services"]),
    ],
)
def test_a_disabled_controller_loses_its_rules(disabled, lost):
    def mentioned(scope):
        return [word for word in lost if any(word in r.resource + r.name for r in rules_in(scope))]

    assert (mentioned(Scope()), mentioned(Scope(disabled))) == (lost, [])


def test_no_rule_has_a_wildcard_or_lets_its_holder_gain_more():
    words = {
        word
        for rule in rules_in(Scope())
        for word in (*rule.verbs.split(), rule.resource, *split_resource(rule.resource).values())
    }
    assert words.isdisjoint({"*", "bind", "escalate", "impersonate", "pods/exec"})


def test_the_charts_copy_is_up_to_date():
    for path, text in current_files().items():
        assert path.read_text() == text, "run: python -m deploy.update_chart"
