"""The command that checks an installation."""

import re
from collections.abc import Sequence
from typing import Annotated

from typer import BadParameter, Exit, Option

from batchyard.cli.commands.options import Context, Format, Kubeconfig, Output

_ACCOUNT = re.compile(r"(?:(install|watch|worker)=)?([a-z0-9-]+:[a-z0-9.-]+)")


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
