"""The commands that run batchyard on a cluster."""

import re
import time
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Exit, Option

from batchyard.cli.commands.options import Context, Format, Kubeconfig, Output
from batchyard.client.text import show, warn
from shared.errors import Problem

_ACCOUNT = re.compile(r"(?:(install|watch|worker)=)?([a-z0-9-]+:[a-z0-9.-]+)")


class MutatingPolicy(StrEnum):
    V1 = "v1"
    V1BETA1 = "v1beta1"
    NONE = "none"


def install(
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the YAML that it would apply, and change nothing.")
    ] = False,
    mutating_policy: Annotated[
        MutatingPolicy | None,
        Option(
            help="For --dry-run: the version of MutatingAdmissionPolicy that the cluster serves."
            " Default: ask the cluster, and without one, none."
        ),
    ] = None,
    take_over: Annotated[
        bool,
        Option(
            "--take-over",
            help="Replace a stopped Volcano's, Kueue's or KubeRay's CRDs, and remove its webhooks.",
        ),
    ] = False,
    save_to: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="For --take-over: a new file for what it replaces."
            " Default: batchyard-replaced-TIME.yaml.",
        ),
    ] = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Install or upgrade the CRDs and admission policies. Running it again changes nothing."""
    from batchyard.client.connection import connect
    from batchyard.install.apply import install, manifests
    from batchyard.install.yaml_stream import as_yaml
    from shared.settings import describe_unserved, settings

    if dry_run and take_over:
        raise Problem("applying YAML cannot take over: run --take-over first, without --dry-run")
    if mutating_policy and not dry_run:
        raise Problem("--mutating-policy is only for --dry-run: leave it out")
    if save_to and not take_over:
        raise Problem("--save-to is only for --take-over: leave it out")
    if unserved := describe_unserved(settings()):
        warn(unserved)
    has_policies = settings().scope.runs("batch")
    if dry_run:
        version = _policy_version(mutating_policy, kubeconfig, context) if has_policies else None
        print(as_yaml(manifests(version)), end="")
        return
    if take_over and not save_to:
        save_to = Path(time.strftime("batchyard-replaced-%Y%m%dT%H%M%SZ.yaml", time.gmtime()))
    install(connect(kubeconfig, context).kube, show, save_to=save_to)
    if take_over:
        warn(
            "uninstalling the old operator's chart or manifests may delete these CRDs and all jobs"
        )


def _policy_version(
    given: MutatingPolicy | None, kubeconfig: str | None, context: str | None
) -> str | None:
    from batchyard.client.connection import connect
    from batchyard.install.policies import mutating_policy_version

    if given:
        return None if given is MutatingPolicy.NONE else f"admissionregistration.k8s.io/{given}"
    try:
        return mutating_policy_version(connect(kubeconfig, context).kube)
    except Problem as problem:
        if kubeconfig or context:
            raise
        warn(
            f"no cluster was asked ({problem}), so the MutatingAdmissionPolicy is left out:"
            " for Kubernetes 1.36 or later, give --mutating-policy v1"
        )
        return None


def uninstall(
    delete_jobs: Annotated[
        bool,
        Option(
            "--delete-jobs",
            help="Also delete the CRDs, and so every job, Ray cluster, schedule and queue of"
            " theirs, in all namespaces.",
        ),
    ] = False,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Remove the admission policies and finalizers of a batchyard that has been stopped."""
    from batchyard.client.connection import connect
    from batchyard.install.uninstall import uninstall

    uninstall(connect(kubeconfig, context).kube, show, delete_jobs=delete_jobs)


def watch() -> None:
    """Watch the cluster and post its changes to Redis. A second one stands by."""
    from workers.watch.process import watch_until_signalled

    watch_until_signalled()


def doctor(
    service_account: Annotated[
        list[str] | None,
        Option(
            metavar="NAMESPACE:NAME",
            help="Whose rights to check. After watch=, worker= or install=, it is for that process"
            " alone. Default: the accounts of the chart's pods, else you.",
        ),
    ] = None,
    output: Output = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Check the cluster, Redis and batchyard's processes, and say how to fix what is wrong."""
    accounts = _by_process(service_account or ())

    from batchyard.install.doctor.findings import exit_code, show_report
    from batchyard.install.doctor.run import diagnose

    report = diagnose(kubeconfig, context, accounts)
    show_report(report, as_json=output is Format.JSON)
    raise Exit(exit_code(report))


def _by_process(given: Sequence[str]) -> dict[str, str]:
    accounts: dict[str, str] = {}
    for text in given:
        if not (found := _ACCOUNT.fullmatch(text)):
            raise BadParameter(
                "write it as NAMESPACE:NAME, after watch=, worker= or install= if you wish",
                param_hint="--service-account",
            )
        accounts |= dict.fromkeys([found[1]] if found[1] else ["watch", "worker"], found[2])
    return accounts
