"""Finds the Kubernetes cluster's DNS domain."""

import re
from functools import cache
from pathlib import Path

from shared.api.ray.access import DEFAULT_DOMAIN


@cache
def own_domain(resolv_conf: Path = Path("/etc/resolv.conf")) -> str:
    """For a process in a pod, whose first search suffix is `NAMESPACE.svc.DOMAIN`."""
    found = re.search(r"^search\s+[^.\s]+\.svc\.(\S*[^.\s])", resolv_conf.read_text(), re.MULTILINE)
    return found[1] if found else DEFAULT_DOMAIN
