from pathlib import Path

import pytest

from shared.api.resources import POD
from shared.kube.errors import ApiError
from tests.e2e.pods import is_ready, python, shell
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("namespaces")

PORT = 18765


def web_server(pods, app, **spec):
    container = shell(
        f"hostname > name; exec python -m http.server {PORT}",
        readinessProbe={"tcpSocket": {"port": PORT}, "periodSeconds": 1},
    )
    return pods.wait(pods.start(container, labels={"app": app}, **spec), is_ready)


def service(pods, name, app, **spec):
    ports = [{"name": "web", "port": 80, "targetPort": PORT}]
    return pods.create("Service", name, spec={"selector": {"app": app}, "ports": ports, **spec})


def test_pods_reach_each_other_by_service_names(pods):
    service(pods, "peers", "named", clusterIP="None")
    service(pods, "front", "named")
    web_server(pods, "named", hostname="zero", subdomain="peers")
    hosts = [
        f"zero.peers:{PORT}",
        f"ZERO.peers.default.svc.cluster.local:{PORT}",
        f"peers.default:{PORT}",
        "front",
        "front.default.svc",
    ]
    script = f"""
import time, urllib.request
for host in {hosts}:
    while True:
        try:
            print(urllib.request.urlopen(f"http://{{host}}/name").read().decode(), end="")
            break
        except OSError:
            time.sleep(0.1)
"""
    assert pods.output(python(script)) == ["zero"] * len(hosts)


def test_names_follow_pods_as_they_come_and_go(pods):
    script = """
import socket, time
while True:
    try:
        print(socket.gethostbyname("one.moving"))
    except socket.gaierror:
        print("nobody")
    time.sleep(0.1)
"""
    service(pods, "moving", "moving", clusterIP="None")
    watcher = pods.start(python(script))

    def resolves_to(answer):
        return eventually(lambda: pods.kubectl("logs", watcher, "--tail=1").stdout == f"{answer}\n")

    assert resolves_to("nobody")
    server = web_server(pods, "moving", hostname="one", subdomain="moving")
    assert resolves_to(server["status"]["podIP"])
    pods.kube.delete(POD, server)
    assert resolves_to("nobody")


def test_the_service_proxy_reaches_a_pod_that_does_not_listen_on_the_host(pods):
    service(pods, "proxied", "proxied", clusterIP="None", ports=[{"name": "web", "port": PORT}])
    web_server(pods, "proxied", hostname="behind")
    path = "/api/v1/namespaces/default/services/proxied:web/proxy/name"

    def fetch():
        try:
            return b"".join(pods.kube.transport.stream(path, {}))
        except ApiError:  # Until the Service has its endpoint.
            return None

    assert eventually(fetch) == b"behind\n"
    assert f":{PORT:04X} 00000000:0000" not in Path("/proc/net/tcp").read_text()


def test_a_pod_has_its_own_address_and_no_way_out(pods):
    script = """
import socket
print(socket.gethostbyname(socket.gethostname()))
print(*(name for _, name in socket.if_nameindex() if name in ("lo", "eth0")))
print(*sorted(line.split()[1] for line in list(open("/proc/net/route"))[1:]))
"""
    name = pods.start(python(script))
    address = pods.finish(name)["status"]["podIP"]
    # The routes, in the kernel's byte order, are to 10.96/16 and 10.244/16.
    assert pods.logs(name).splitlines() == [address, "lo eth0", "0000600A 0000F40A"]


def test_a_pod_reaches_the_api_server_as_its_service_account(pods):
    script = """
import json, os, ssl, urllib.request
account = "/var/run/secrets/kubernetes.io/serviceaccount"
for host in ("kubernetes.default.svc", os.environ["KUBERNETES_SERVICE_HOST"]):
    request = urllib.request.Request(
        f"https://{host}/apis/authentication.k8s.io/v1/selfsubjectreviews",
        b"{}",
        {
            "Authorization": "Bearer " + open(f"{account}/token").read(),
            "Content-Type": "application/json",
        },
    )
    tls = ssl.create_default_context(cafile=f"{account}/ca.crt")
    print(json.load(urllib.request.urlopen(request, context=tls))["status"]["userInfo"]["username"])
"""
    assert pods.output(python(script)) == ["system:serviceaccount:default:default"] * 2
