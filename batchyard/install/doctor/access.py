"""Asks the API server whether an identity has the rights that a process needs."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from batchyard.client import background
from batchyard.install.doctor.findings import Finding, Status, counted, some_of
from batchyard.install.rbac import CLUSTER, RIGHTS, SERVED
from shared.api.resources import Resource
from shared.api.scope import Scope
from shared.kube.client import Kube

_API = "authorization.k8s.io/v1"
_OWN_REVIEW = Resource(_API, "SelfSubjectAccessReview", "selfsubjectaccessreviews", False)
_REVIEW = Resource(_API, "SubjectAccessReview", "subjectaccessreviews", False)
_WHO_AM_I = Resource("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", False)
_AT_ONCE = 16


class Right(NamedTuple):
    verb: str
    group: str
    resource: str
    """Perhaps with a subresource, as in `pods/log`."""
    name: str = ""
    namespace: str = ""

    def __str__(self) -> str:
        plural, slash, part = self.resource.partition("/")
        what = ".".join(filter(None, (plural, self.group))) + slash + part
        where = self.namespace and f"in {self.namespace}"
        return " ".join(filter(None, (self.verb, what, self.name, where)))


def check_rights(kube: Kube, scope: Scope, process: str, account: str | None) -> list[Finding]:
    """`account` is NAMESPACE:NAME. Without one, it is the caller's own identity."""
    me = kube.create(_WHO_AM_I, {"metadata": {}})["status"]["userInfo"]["username"]
    user = f"system:serviceaccount:{account}" if account else me
    lacking = partial(_lacking, kube, None if user == me else account)

    missing: list[Right] = []
    if lacking([Right("*", "*", "*")]):
        fixed = (where for where in RIGHTS[process] if where != SERVED)
        missing = lacking([right for where in fixed for right in _needed(process, where)])
        # One question settles a right for every namespace, if it is held in all.
        served = lacking(list(_needed(process, SERVED)))
        if scope.namespaces:
            each_namespace = product(sorted(scope.namespaces), served)
            served = lacking([right._replace(namespace=name) for name, right in each_namespace])
        missing += served
    if not missing:
        return [Finding(Status.OK, f"{user} may do all that {process} needs")]
    names = list(map(str, missing))
    message = f"{user} lacks {counted(len(names), 'right')} that {process} needs: {some_of(names)}"
    fix = "grant them, as the Helm chart does (`-o json` lists all)"
    if not account:
        fix += f". If {process} runs as another identity, name that with --service-account"
    return [Finding(Status.FAILED, message, fix, names)]


def _needed(process: str, where: str) -> Iterator[Right]:
    namespace = "" if where in (CLUSTER, SERVED) else where
    for rule in RIGHTS[process].get(where, ()):
        names = rule.get("resourceNames", [""])
        for parts in product(rule["verbs"], rule["apiGroups"], rule["resources"], names):
            yield Right(*parts)._replace(namespace=namespace)


def _lacking(kube: Kube, account: str | None, rights: Sequence[Right]) -> list[Right]:
    def refused(share: Sequence[Right]) -> set[Right]:
        return {right for right in share if not _is_allowed(kube, account, right)}

    shares = (rights[first::_AT_ONCE] for first in range(_AT_ONCE))
    answers = [background.start(partial(refused, share)) for share in shares]
    lacking = {right for answer in answers for right in answer.result()}
    return [right for right in dict.fromkeys(rights) if right in lacking]


def _is_allowed(kube: Kube, account: str | None, right: Right) -> bool:
    resource, _, subresource = right.resource.partition("/")
    attributes = right._asdict() | {"resource": resource, "subresource": subresource}
    spec: dict[str, object] = {"resourceAttributes": attributes}
    if account:
        accounts = "system:serviceaccounts"
        groups = ["system:authenticated", accounts, f"{accounts}:{account.partition(':')[0]}"]
        spec |= {"user": f"system:serviceaccount:{account}", "groups": groups}
    review = kube.create(_REVIEW if account else _OWN_REVIEW, {"metadata": {}, "spec": spec})
    return bool(review["status"]["allowed"])
