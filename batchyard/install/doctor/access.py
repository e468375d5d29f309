"""Asks the API server whether an identity has the permissions that a process needs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from batchyard.client import background
from batchyard.install.doctor.findings import Finding, Status, counted, some_of
from batchyard.install.rbac import rules_in
from shared.api.rbac import SERVED, Rule, split_resource
from shared.api.resources import Json, Resource
from shared.api.scope import Scope
from shared.kube.client import Kube

_API = "authorization.k8s.io/v1"
_OWN_REVIEW = Resource(_API, "SelfSubjectAccessReview", "selfsubjectaccessreviews", False)
_REVIEW = Resource(_API, "SubjectAccessReview", "subjectaccessreviews", False)
_WHO_AM_I = Resource("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", False)
_AT_ONCE = 16


def check_permissions(kube: Kube, scope: Scope, process: str, account: str | None) -> list[Finding]:
    """`account` is NAMESPACE:NAME. Without one, it is the caller's own identity."""
    me = kube.create(_WHO_AM_I, {"metadata": {}})["status"]["userInfo"]["username"]
    user = f"system:serviceaccount:{account}" if account else me
    denied = partial(_denied, kube, None if user == me else account)

    missing = denied([Rule("*", "*.*", "")]) and denied(_one_for_each_verb(scope, process))
    # What is allowed in all namespaces is settled. The rest may be allowed in each that is served.
    if scope.namespaces:
        served = product(sorted(scope.namespaces), (r for r in missing if r.where == SERVED))
        missing = [rule for rule in missing if rule.where != SERVED]
        missing += denied([replace(rule, where=namespace) for namespace, rule in served])
    if not missing:
        return [Finding(Status.OK, f"{user} may do all that {process} needs")]
    names = list(map(_in_words, missing))
    count = counted(len(names), "permission")
    fix = "grant them, as the Helm chart does (`-o json` lists all)"
    if not account:
        fix += f". If {process} runs as another identity, name that with --service-account"
    message = f"{user} lacks {count} that {process} needs: {some_of(names)}"
    return [Finding(Status.FAILED, message, fix, names)]


def _one_for_each_verb(scope: Scope, process: str) -> list[Rule]:
    """Each comes once, however many controllers need it."""
    rules = (rule for rule in rules_in(scope) if rule.process == process)
    single = (replace(rule, verbs=verb, why="") for rule in rules for verb in rule.verbs.split())
    return list(dict.fromkeys(single))


def _in_words(rule: Rule) -> str:
    where = rule.namespace and f"in {rule.namespace}"
    return " ".join(filter(None, (rule.verbs, rule.resource, rule.name, where)))


def _denied(kube: Kube, account: str | None, rules: Sequence[Rule]) -> list[Rule]:
    def ask(share: Sequence[Rule]) -> set[Rule]:
        return {rule for rule in share if not _is_allowed(kube, account, rule)}

    answers = [background.start(partial(ask, rules[n::_AT_ONCE])) for n in range(_AT_ONCE)]
    denied = {rule for answer in answers for rule in answer.result()}
    return [rule for rule in rules if rule in denied]


def _is_allowed(kube: Kube, account: str | None, rule: Rule) -> bool:
    request = {"verb": rule.verbs, "name": rule.name, "namespace": rule.namespace}
    spec: Json = {"resourceAttributes": request | split_resource(rule.resource)}
    if account:
        accounts = "system:serviceaccounts"
        groups = ["system:authenticated", accounts, f"{accounts}:{account.partition(':')[0]}"]
        spec |= {"user": f"system:serviceaccount:{account}", "groups": groups}
    review = kube.create(_REVIEW if account else _OWN_REVIEW, {"metadata": {}, "spec": spec})
    return bool(review["status"]["allowed"])
