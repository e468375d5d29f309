"""Stands in for the node and for Ray's dashboards, on a control plane that has no node.

It answers on the socket through which the API server reaches pods, so requests take their real
path and nothing dials a pod's address. It passes the tests of `ray_contract.py`, as Ray does.
"""

import base64
import json
import os
import select
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from ipaddress import IPv4Address
from itertools import count
from urllib.parse import unquote

from batchyard.local.addresses import EGRESS_SOCKET
from shared.api.resources import POD, SECRET, Resource
from shared.errors import Problem
from tests.support.kubelet import ready

ENDPOINTS = Resource("v1", "Endpoints", "endpoints")
# Never reused, since pods that an earlier stand-in started may still be there.
_ADDRESSES = (str(IPv4Address("10.244.0.2") + n) for n in count())


class Driver:
    def __init__(self, request):
        self.request, self.stopped, self.start = request, False, time.time()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        variables = request.get("runtime_env", {}).get("env_vars", {})
        self.process = subprocess.Popen(
            ["bash", "-c", request["entrypoint"]],
            env={"PATH": os.environ["PATH"]} | variables,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    @property
    def logs(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode()

    def stop(self):
        if self.process.poll() is None:
            self.stopped = True
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def info(self):
        code, info = self.process.poll(), {"start_time": int(self.start * 1000)}
        if code is None:
            return info | {"status": "RUNNING", "message": "Job is currently running."}
        info["end_time"] = int(time.time() * 1000)
        if self.stopped or not code:
            return info | {"status": "STOPPED" if self.stopped else "SUCCEEDED", "message": "Done."}
        message = f"Job entrypoint command failed with exit code {code}, last logs:\n{self.logs}"
        return info | {"status": "FAILED", "message": message}


@dataclass
class Head:
    token: str | None
    start_driver: object = Driver
    drivers: dict = field(default_factory=dict)
    submissions: int = 0
    waiting: set = field(default_factory=set)
    """The connections on which it hangs, and whose clients have not given up."""
    hangs: bool = False
    loses_submit_reply: bool = False
    submitting: threading.Lock = field(default_factory=threading.Lock)

    def answer(self, method, path, body):
        submission_id, _, action = map(unquote, path.removeprefix("/api/jobs/").partition("/"))
        if (method, submission_id) == ("POST", ""):
            with self.submitting:  # Ray too takes an id only once, however requests overlap.
                return self._submit(json.loads(body))
        if (driver := self.drivers.get(submission_id)) is None:
            return 404, f"Job {submission_id} does not exist"
        if action == "stop":
            driver.stop()
            return 200, {"stopped": driver.stopped}
        return 200, {"logs": driver.logs} if action == "logs" else driver.info()

    def _submit(self, request):
        if not all(isinstance(value, str) for value in request.get("metadata", {}).values()):
            return 400, "Traceback\nTypeError: a value of the metadata is not text"
        if request["submission_id"] in self.drivers:
            return 500, "Traceback\nValueError: It exists. Please use a different submission_id."
        self.submissions += 1
        self.drivers[request["submission_id"]] = self.start_driver(request)
        return None if self.loses_submit_reply else (200, {"submission_id": "accepted"})


class RayStandIn:
    """Makes every Ray pod ready, unless its image is `never-starts`."""

    def __init__(self, plane, kube):
        self.kube, self._run = kube, plane.state.run
        self.heads = {}
        """By address."""
        self.new_heads = {}
        """By namespace: what its heads are to be like."""
        self.connections = set()
        self._stopping = threading.Event()

    def __enter__(self):
        folder = os.open(self._run, os.O_RDONLY)  # The whole path may not fit in an address.
        self._server = socketserver.ThreadingUnixStreamServer(
            f"/proc/self/fd/{folder}/{EGRESS_SOCKET}", DashboardHandler
        )
        os.close(folder)
        self._server.daemon_threads, self._server.stand_in = True, self
        self._kubelet = threading.Thread(target=self._play_kubelet)
        self._kubelet.start()
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def stop_playing_the_kubelet(self):
        self._stopping.set()
        self._kubelet.join()

    def __exit__(self, *_):
        self.stop_playing_the_kubelet()
        self._server.shutdown()
        self._server.server_close()
        (self._run / EGRESS_SOCKET).unlink()
        # The API server keeps them open, and later tests would be answered on them.
        for connection in list(self.connections):
            with suppress(OSError):  # It is closed already.
                connection.shutdown(socket.SHUT_RDWR)
        for head in self.heads.values():
            for driver in head.drivers.values():
                driver.stop()

    def head_of(self, status):
        """Given a RayJob's status, or a RayCluster's."""
        return self.heads[status.get("rayClusterStatus", status)["head"]["podIP"]]

    def _play_kubelet(self):
        while not self._stopping.wait(0.2):
            with suppress(Problem):  # The API server may be restarting.
                self._look_at_the_pods()

    def _look_at_the_pods(self):
        pods = self.kube.list(POD, labels="ray.io/is-ray-node")
        published = {
            (endpoints["metadata"]["namespace"], address["ip"])
            for endpoints in self.kube.list(ENDPOINTS)
            for subset in endpoints.get("subsets", [])
            for address in subset.get("addresses", [])
        }
        for pod in pods:
            address, image = pod["status"].get("podIP"), pod["spec"]["containers"][0]["image"]
            is_published = (pod["metadata"]["namespace"], address) in published
            with suppress(Problem):
                if address is None and image != "never-starts":
                    self._start(pod)
                elif address in self.heads and not is_published:
                    self._publish(pod["metadata"], address)

    def _start(self, pod):
        address, metadata = next(_ADDRESSES), pod["metadata"]
        if metadata["labels"]["ray.io/node-type"] == "head":
            manner = self.new_heads.get(metadata["namespace"], {})
            self.heads[address] = Head(self._token_of(pod), **manner)
        self.kube.patch(POD, pod, {"status": ready(pod, address)}, "status")

    def _publish(self, pod, address):
        """Kubernetes makes no Endpoints for a pod that is on no node."""
        target = {"kind": "Pod", "namespace": pod["namespace"], "name": pod["name"]}
        name = f"{pod['labels']['ray.io/cluster']}-head-svc"
        subset = {
            "addresses": [{"ip": address, "targetRef": target}],
            "ports": [{"name": "dashboard", "port": 8265}],
        }
        metadata = {"namespace": pod["namespace"], "name": name}
        identity = {"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata}
        self.kube.apply(ENDPOINTS, identity | {"subsets": [subset]})

    def _token_of(self, pod):
        env = {each["name"]: each for each in pod["spec"]["containers"][0].get("env", ())}
        if env.get("RAY_AUTH_MODE", {}).get("value") != "token":
            return None
        if "value" in env["RAY_AUTH_TOKEN"]:
            return env["RAY_AUTH_TOKEN"]["value"]
        source = env["RAY_AUTH_TOKEN"]["valueFrom"]["secretKeyRef"]
        if not (secret := self.kube.get(SECRET, pod["metadata"]["namespace"], source["name"])):
            raise Problem("the pod waits for its Secret")
        return base64.b64decode(secret["data"][source["key"]]).decode()


class DashboardHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        self.server.stand_in.connections.add(self.connection)
        self.head = self.server.stand_in.heads.get(self.path.partition(":")[0])
        self.send_response_only(200 if self.head else 502)
        self.end_headers()

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.head.waiting.add(self)
        while self.head.hangs and not select.select([self.connection], [], [], 0.2)[0]:
            pass
        self.head.waiting.remove(self)
        if self.head.hangs:
            return
        given = self.headers.get("x-ray-authorization")
        if self.head.token and given != f"Bearer {self.head.token}":
            answer = (403, "Forbidden") if given else (401, "Unauthorized")
        else:
            answer = self.head.answer(self.command, self.path, body)
        if answer is None:
            self.close_connection = True
            return
        code, reply = answer
        data = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        with suppress(OSError):  # The client may have given up.
            self.send_response_only(code)
            self.send_header("Content-Type", "application/json" if code == 200 else "text/plain")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_GET  # noqa: N815
