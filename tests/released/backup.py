"""Saves a cluster's objects as a record, and writes a record into a new etcd.

Creating the objects through the API would give them new uids, from which the names of Workloads,
Ray pods and Ray jobs are derived. Written into etcd, they keep their uids and their statuses.
"""

import base64
import json
import re
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from batchyard.local.binaries import install_binaries
from tests.support.programs import program
from tests.support.waiting import eventually

_HOME = "/BATCHYARD_HOME"
"""Stands for the state folder, wherever that was."""
SECRET_VALUE = "not-a-secret"

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_KEY_PREFIXES = {"services": "services/specs", "jobs.batch": "jobs"}
_ETCD_FLAGS = (
    "--listen-client-urls=unix://etcd.sock:0",
    "--advertise-client-urls=unix://etcd.sock:0",
    "--listen-peer-urls=unix://peer.sock:0",
    "--initial-advertise-peer-urls=unix://peer.sock:0",
    "--initial-cluster=default=unix://peer.sock:0",
    "--enable-grpc-gateway=false",
)


def save(home, found):
    """`found` pairs each object with its Resource. The record files it under its key in etcd."""
    objects = {_key(resource, obj): _trimmed(resource, obj) for resource, obj in found}
    version = subprocess.check_output([install_binaries(print) / "etcd", "--version"], text=True)
    return {
        "etcd": re.search(r"\d+\.\d+", version)[0],
        "savedAt": int(time.time()),
        "objects": json.loads(json.dumps(objects).replace(str(home), _HOME)),
    }


def _key(resource, obj):
    prefix = _KEY_PREFIXES.get(resource.name) or f"{resource.group}/{resource.plural}".lstrip("/")
    parts = ("/registry", prefix, obj["metadata"].get("namespace"), obj["metadata"]["name"])
    return "/".join(filter(None, parts))


def _trimmed(resource, obj):
    # Of the managed fields, only those of server-side apply decide what a later write removes.
    applied = [m for m in obj["metadata"].pop("managedFields", ()) if m["operation"] == "Apply"]
    if applied:
        obj["metadata"]["managedFields"] = applied
    if resource.kind == "Secret":
        obj["data"] = dict.fromkeys(obj["data"], base64.b64encode(SECRET_VALUE.encode()).decode())
    return obj | {"apiVersion": resource.api_version, "kind": resource.kind}


def restore(record, home):
    """Fills `home`/etcd, by the etcd version that saved the record. Returns the objects by key.

    Every time is moved forward as if the record had just been saved, so no deadline has passed.
    """
    age = time.time() - record["savedAt"]
    text = _TIME.sub(lambda found: _later(found[0], age), json.dumps(record["objects"]))
    objects = json.loads(text.replace(_HOME, str(home)))
    etcd = program("etcd", f"etcd {record['etcd']}.*")
    with (
        tempfile.TemporaryDirectory() as sockets,
        subprocess.Popen(
            [etcd, f"--data-dir={home / 'etcd'}", *_ETCD_FLAGS], cwd=sockets, env={}
        ) as server,
    ):
        try:
            eventually(Path(sockets, "etcd.sock:0").exists)
            _put_all(objects, etcd.with_name("etcdctl"), sockets)
        finally:
            server.terminate()
    return objects


def _later(text, seconds):
    moment = datetime.fromisoformat(text).timestamp() + seconds
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _put_all(objects, etcdctl, sockets):
    """etcd gives each a new resourceVersion, so the admission ConfigMap's references are updated.

    They are in the order of their old versions, so an object comes before a reference to it.
    """
    versions = {}
    for key in sorted(objects, key=lambda key: int(objects[key]["metadata"]["resourceVersion"])):
        obj = objects[key]
        old = obj["metadata"].pop("resourceVersion")
        for name, text in obj["data"].items() if obj["kind"] == "ConfigMap" else ():
            obj["data"][name] = re.sub(
                r'(?<="resourceVersion":")\d+', lambda found: versions[found[0]], text
            )
        command = [etcdctl, "--endpoints=unix://etcd.sock:0", "--write-out=json", "put", key]
        reply = subprocess.check_output(
            command, input=json.dumps(obj).encode(), cwd=sockets, env={}
        )
        versions[old] = str(json.loads(reply)["header"]["revision"])
