"""NO_PROXY's rules for names and for IPv6, which the comparison with kubectl cannot dial."""

import pytest
from urllib3.util import parse_url

from shared.kube.proxy import choose_proxy

CASES = [
    ("a.test", "a.test", False),
    ("k8s.a.test", "other, A.test", False),
    ("k8s.a.test", ".a.test", False),
    ("k8s.a.test", "*.a.test", False),
    ("k8s.a.test", "a.test:443", False),
    ("localhost", "", False),
    ("[::1]", "", False),
    ("[fd00::1]:6443", "fd00::/8", False),
    ("[fd00::1]:6443", "[fd00::1]:6443", False),
    ("[fd00::1]:6443", "fd00:0::1", False),
    ("a.test", ".a.test,*.a.test", True),
    ("banana.test", "a.test", True),
    ("a.test:6443", "a.test:443", True),
    ("a.test.", ",", True),
    ("10.0.0.1", "0.0.1,10.0.0.*", True),
]


@pytest.mark.parametrize(("host", "no_proxy", "is_proxied"), CASES)
def test_no_proxy(host, no_proxy, is_proxied):
    environment = {"HTTPS_PROXY": "proxy:3128", "NO_PROXY": no_proxy}
    proxy = choose_proxy(parse_url(f"https://{host}"), None, environment)
    assert proxy == (parse_url("http://proxy:3128") if is_proxied else None)
