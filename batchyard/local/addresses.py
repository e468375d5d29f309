"""Names and addresses inside the embedded cluster. None of them exists on the host's network."""

from ipaddress import IPv4Network

from shared.api.resources import Resource

NODE = Resource("v1", "Node", "nodes", namespaced=False)
NODE_NAME = "embedded"
PLAIN_PROCESSES = "PlainProcesses"  # The node's Ready reason where pods can have no namespaces.

DOMAIN = "cluster.local"

PODS = IPv4Network("10.244.0.0/16")
NODE_ADDRESS = str(PODS[1])

SERVICES = IPv4Network("10.96.0.0/16")
API_SERVICE_ADDRESS = str(SERVICES[1])

# In the state folder's `run`. The API server opens every connection to a pod or the node here.
EGRESS_SOCKET = "egress.sock"
