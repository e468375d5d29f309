"""Where the admission policies warn, and where they refuse."""

from batchyard.install.policies import policies
from shared.api.managed import REQUIRE_QUEUE_LABEL
from shared.api.scope import Scope

REQUIRED = {"key": REQUIRE_QUEUE_LABEL, "operator": "In", "values": ["true"]}


def actions(where_required):
    return {
        spec["policyName"]: spec["validationActions"]
        for _, obj in policies(None, Scope())
        if "namespaceSelector" in (spec := obj["spec"]).get("matchResources", {})
        if (REQUIRED in spec["matchResources"]["namespaceSelector"]["matchExpressions"])
        == where_required
    }


def test_what_is_refused_is_not_also_told_that_it_starts_at_once():
    required, elsewhere = actions(True), actions(False)

    assert required["batchyard-require-queue-of-pods"] == ["Deny"]
    assert elsewhere["batchyard-require-queue-of-pods"] == ["Warn"]
    assert elsewhere["batchyard-warn-of-ungated-pods"] == ["Warn"]
    assert ["Warn"] not in required.values()
