import dns.flags
import dns.message
import dns.rcode
import pytest

from batchyard.local.node.names import answer
from batchyard.local.node.services import service_table

ZONE = "web.team.svc.cluster.local"
SLICE = {
    "metadata": {"namespace": "team", "labels": {"kubernetes.io/service-name": "web"}},
    "addressType": "IPv4",
    "ports": [{"name": "http", "port": 8080}, {"name": "other", "port": 9}],
    "endpoints": [
        {"addresses": ["10.244.0.2"], "hostname": "zero", "conditions": {"ready": True}},
        {"addresses": ["10.244.0.3"], "hostname": "one", "conditions": {"ready": False}},
    ],
}


def service(address, namespace="team"):
    ports = [{"name": "http", "port": 80, "protocol": "TCP"}]
    metadata = {"namespace": namespace, "name": "web"}
    return {"metadata": metadata, "spec": {"clusterIP": address, "ports": ports}}


def ask(name, kind, addresses, **options):
    packet = dns.message.make_query(name, kind).to_wire()
    return dns.message.from_wire(answer(packet, {ZONE: addresses}, **options))


def test_a_headless_service_names_its_ready_pods():
    found = service_table([service("None")], [SLICE])
    assert found.names == {ZONE: ["10.244.0.2"], f"zero.{ZONE}": ["10.244.0.2"]}
    assert found.routes == {}


def test_a_cluster_ip_routes_each_port_to_the_ready_pods_of_its_namespace():
    found = service_table([service("10.96.0.5"), service("10.96.0.6", "elsewhere")], [SLICE])
    assert found.names[ZONE] == ["10.96.0.5"]
    assert found.routes == {("10.96.0.5", 80): [("10.244.0.2", 8080)], ("10.96.0.6", 80): []}


def test_a_slice_without_endpoints_gives_no_name():
    assert (
        service_table([service("None")], [SLICE | {"endpoints": None, "ports": None}]).names == {}
    )


@pytest.mark.parametrize(
    ("name", "kind", "code", "records"),
    [
        (ZONE.upper(), "A", dns.rcode.NOERROR, ["10.244.0.2"]),
        (ZONE, "AAAA", dns.rcode.NOERROR, []),
        ("example.com", "A", dns.rcode.NXDOMAIN, []),
    ],
)
def test_answers(name, kind, code, records):
    reply = ask(name, kind, ["10.244.0.2"])
    assert reply.rcode() == code
    assert [record.address for found in reply.answer for record in found] == records


def test_a_long_answer_sends_the_client_to_tcp():
    many = [f"10.244.0.{number}" for number in range(200)]
    assert ask(ZONE, "A", many).flags & dns.flags.TC
    assert len(ask(ZONE, "A", many, over_tcp=True).answer[0]) == 200


@pytest.mark.parametrize("packet", [b"", b"\0" * 12, b"not a query at all"])
def test_anything_else_gets_no_answer(packet):
    assert answer(packet, {}) is None
