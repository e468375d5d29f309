"""A pod's own name, and the files in /etc through which it finds others."""

from batchyard.local.addresses import DOMAIN, NODE_ADDRESS
from shared.api.resources import Json

# The host's file may send lookups to its own resolver, or `.local` names to multicast DNS.
_NSSWITCH = "passwd: files\ngroup: files\nhosts: files dns\n"


def hostname(pod: Json) -> str:
    name: str = pod["spec"].get("hostname") or pod["metadata"]["name"]
    return name[:63].rstrip("-.")


def resolver_files(pod: Json, address: str) -> dict[str, str]:
    spec, names = pod["spec"], [hostname(pod)]
    zone = f"{pod['metadata']['namespace']}.svc.{DOMAIN}"
    if spec.get("subdomain"):
        names.insert(0, f"{names[0]}.{spec['subdomain']}.{zone}")
    entries = [("127.0.0.1", ["localhost"]), ("::1", ["ip6-localhost"]), (address, names)]
    entries += [(alias["ip"], alias.get("hostnames", [])) for alias in spec.get("hostAliases", [])]
    search = [zone, f"svc.{DOMAIN}", DOMAIN, *spec.get("dnsConfig", {}).get("searches", [])]
    return {
        "hostname": f"{hostname(pod)}\n",
        "hosts": "".join(f"{ip}\t{' '.join(aliases)}\n" for ip, aliases in entries),
        "resolv.conf": f"nameserver {NODE_ADDRESS}\nsearch {' '.join(search)}\noptions ndots:5\n",
        "nsswitch.conf": _NSSWITCH,
    }
