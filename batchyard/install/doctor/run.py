"""Runs the checks side by side, so that one that fails or hangs hides no other."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from batchyard.client import background
from batchyard.client.connection import Connection, choose
from batchyard.install.apply import refuse_old_kubernetes
from batchyard.install.doctor import inside, outside
from batchyard.install.doctor.access import check_permissions
from batchyard.install.doctor.findings import Finding, Report, Status
from batchyard.install.doctor.installed import check_crds, check_other_operators, check_policies
from batchyard.install.doctor.job_kinds import check_job_kinds
from batchyard.install.doctor.surroundings import check_surroundings
from batchyard.local.state import settings_of_cluster
from shared.api.scope import Scope
from shared.errors import Problem
from shared.kube.errors import ApiError
from shared.settings import settings
from shared.store.scripts import Scripts

_ANSWER_SECONDS = 5
_CHECK_SECONDS = 30
_SCOPE_SETTINGS = (
    "BATCHYARD_DISABLED_CONTROLLERS",
    "BATCHYARD_NAMESPACES",
    "BATCHYARD_VOLCANO_SCHEDULER",
)
_OF_CLUSTER = ("crds", "policies", "rivals", "rights", "cluster")
_OF_PROCESSES = ("watch", "workers", "beat")

_Task = tuple[Sequence[str], Callable[[], Report]]
"""Some checks, and the call that makes them."""


def diagnose(kubeconfig: str | None, context: str | None, accounts: Mapping[str, str]) -> Report:
    """`accounts` has the service account, as NAMESPACE:NAME, of each process that was named."""
    checks = ("settings", "api-server", *_OF_CLUSTER, "redis", *_OF_PROCESSES)
    report: Report = {check: [] for check in checks}
    try:
        connection: Connection | None = choose(kubeconfig, context)
    except Problem as problem:
        connection = None
        fix = "name the cluster with --kubeconfig or --context"
        report["api-server"].append(Finding(Status.FAILED, str(problem), fix))
    if connection and (
        embedded := settings_of_cluster(connection.kubeconfig or os.environ.get("KUBECONFIG"))
    ):
        _use_settings({name: "" for name in os.environ if name.startswith("BATCHYARD_")} | embedded)

    asking_redis = background.start(_ask_redis)
    if connection and not _reaches(connection, report["api-server"]):
        connection = None
    pods = _find_pods(connection) if connection else {}
    redis_finding, scripts = asking_redis.result()
    report["redis"].append(redis_finding or outside.infer_redis(pods))
    with _charts_files(connection, pods):
        scope = _find_scope(pods, report["settings"])

    tasks = _of_cluster(connection, scope, pods, accounts) if connection else []
    if scripts:
        tasks.append((_OF_PROCESSES, partial(inside.check_processes, scripts, scope)))
    elif connection:
        infer = partial(outside.infer_processes, connection, scope, pods, time.time())
        tasks.append((_OF_PROCESSES, infer))
    _run(tasks, report)
    for check, findings in report.items():
        needed = "Redis" if check in _OF_PROCESSES else "the API server"
        findings[:] = findings or [Finding(Status.UNKNOWN, f"this needs {needed}")]
    return report


def _use_settings(variables: Mapping[str, str]) -> None:
    """An empty variable counts as unset."""
    os.environ.update(variables)
    settings.cache_clear()


def _ask_redis() -> tuple[Finding | None, Scripts | None]:
    """Never tries the default address, where a laptop's own Redis would mislead."""
    if not os.environ.get("BATCHYARD_REDIS_URL"):
        return None, None
    try:
        return inside.check_redis()
    except Problem:
        return Finding(Status.UNKNOWN, "this needs valid settings"), None


def _reaches(connection: Connection, findings: list[Finding]) -> bool:
    asking = background.start(partial(connection.kube.transport.request, "GET", "/version"))
    try:
        version = asking.result(_ANSWER_SECONDS)["gitVersion"]
    except (Problem, TimeoutError) as error:
        message = str(error) or f"{connection.description} gave no answer in {_ANSWER_SECONDS} s"
        fix = "check the network and your login, or choose another cluster with --context"
        findings.append(Finding(Status.FAILED, message, fix))
        return False
    found = f"Kubernetes {version}, in {connection.description}"
    try:
        refuse_old_kubernetes(version)
        findings.append(Finding(Status.OK, found))
    except Problem:
        findings.append(Finding(Status.FAILED, f"{found}, is too old", "upgrade the cluster"))
    return True


def _find_pods(connection: Connection) -> outside.Pods:
    try:
        return background.start(partial(outside.find_pods, connection.kube)).result(_CHECK_SECONDS)
    except (Problem, TimeoutError):  # They only add to what can be checked without them.
        return {}


@contextmanager
def _charts_files(connection: Connection | None, pods: outside.Pods) -> Iterator[None]:
    """The policies and rights follow from these files, so read them unless this has its own."""
    texts = {}
    with suppress(Problem):
        texts = outside.files_of(connection.kube, pods) if connection else {}
    with TemporaryDirectory() as folder:
        for variable in (name for name in texts if not os.environ.get(name)):
            (path := Path(folder, variable)).write_text(texts[variable])
            _use_settings({variable: str(path)})
        yield


def _find_scope(pods: outside.Pods, findings: list[Finding]) -> Scope:
    """This command's own settings, or else those of the watch process's pod."""
    theirs = {} if any(map(os.environ.get, _SCOPE_SETTINGS)) else outside.variables_of(pods)
    _use_settings({name: theirs[name] for name in _SCOPE_SETTINGS if name in theirs})
    try:
        scope = settings().scope
    except Problem as problem:
        findings.append(Finding(Status.FAILED, str(problem), "correct it, or unset it"))
        return Scope()
    source = ", as watch's pod is set" if theirs else ""
    findings.append(Finding(Status.OK, f"for {inside.in_words(str(scope))}{source}"))
    return scope


def _of_cluster(
    connection: Connection, scope: Scope, pods: outside.Pods, accounts: Mapping[str, str]
) -> list[_Task]:
    def task(check: str, call: Callable[..., list[Finding]], *arguments: str | None) -> _Task:
        return [check], lambda: {check: call(connection.kube, scope, *arguments)}

    identities = {each: outside.account_of(pods, each) for each in ("watch", "worker")}
    return [
        task("crds", check_crds),
        task("crds", check_job_kinds),
        task("policies", check_policies),
        task("rivals", check_other_operators),
        task("cluster", check_surroundings),
        *(task("rights", check_permissions, *each) for each in {**identities, **accounts}.items()),
    ]


def _run(tasks: Sequence[_Task], report: Report) -> None:
    deadline = time.monotonic() + _CHECK_SECONDS
    for checks, answer in [(checks, background.start(call)) for checks, call in tasks]:
        try:
            found = answer.result(max(deadline - time.monotonic(), 0))
        except Exception as error:
            found = {check: [_unfinished(error)] for check in checks}
        for check, findings in found.items():
            report[check] += findings


def _unfinished(error: Exception) -> Finding:
    if isinstance(error, TimeoutError):
        return Finding(Status.UNKNOWN, f"it did not end within {_CHECK_SECONDS} s", "try again")
    if isinstance(error, ApiError) and error.code == 403:
        return Finding(Status.UNKNOWN, str(error), "run this as an administrator of the cluster")
    cause = str(error) if isinstance(error, Problem) else f"{type(error).__name__}: {error}"
    return Finding(Status.UNKNOWN, cause)
