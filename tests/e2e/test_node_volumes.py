import uuid
from pathlib import Path

import pytest

from shared.api.resources import CONFIG_MAP
from tests.e2e.pods import ending, python, shell
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("namespaces")


def mount(name, path, **fields):
    return {"name": name, "mountPath": path, **fields}


def test_files_from_the_api(pods):
    pods.create("ConfigMap", "files", data={"a": "A", "b": "B"})
    pods.create("Secret", "files", stringData={"key": "K"})
    label = {"path": "label", "fieldRef": {"fieldPath": "metadata.labels['team']"}}
    item = {"key": "a", "path": "deep/a", "mode": 0o755}
    sources = [{"secret": {"name": "files"}}, {"downwardAPI": {"items": [label]}}]
    volumes = [
        {"name": "config", "configMap": {"name": "files", "items": [item]}},
        {"name": "secret", "secret": {"secretName": "files", "defaultMode": 0o400}},
        {"name": "both", "projected": {"sources": sources}},
    ]
    mounts = [mount(volume["name"], f"/v/{volume['name']}") for volume in volumes]
    mounts.append(mount("config", "/v/single", subPath="deep/a"))
    script = """
        cd /v; find . -type f | sort | while read f; do echo $f `stat -c %a $f` `cat $f`; done
        touch config/new 2>&1 | grep -o Read-only
    """
    container = shell(script, volumeMounts=mounts)
    assert pods.output(container, volumes=volumes, labels={"team": "T"}) == [
        "./both/key 644 K",
        "./both/label 644 T",
        "./config/deep/a 755 A",
        "./secret/key 400 K",
        "./single 755 A",
        "Read-only",
    ]


def test_a_mounted_config_map_follows_changes(pods):
    config = pods.create("ConfigMap", "changing", data={"old": ""})
    script = "ls /config; until [ -e /config/new ]; do sleep 0.1; done; ls /config"
    name = pods.start(
        shell(script, volumeMounts=[mount("config", "/config")]),
        volumes=[{"name": "config", "configMap": {"name": "changing"}}],
    )
    pods.wait_for_log(name, "old")
    pods.kube.patch(CONFIG_MAP, config, {"data": {"old": None, "new": ""}})
    pods.finish(name)
    assert pods.logs(name) == "old\nnew\n"


def test_mounts_and_working_folders_create_nothing_on_the_host(pods):
    new = f"batchyard-{uuid.uuid4().hex}"
    parents = ["/", "/etc", "/var/run", "/usr/share", "/root", "/tmp", "/dev/shm", Path.home()]
    paths = [f"{Path(parent) / new}/inner" for parent in dict.fromkeys(map(str, parents))]
    container = shell(
        f"touch file; ls {' '.join(paths)} | grep -c file; test -s /etc/passwd",
        workingDir=paths[0],
        volumeMounts=[mount("data", path) for path in paths],
    )
    other = shell("touch here", "other", workingDir=f"/var/lib/{new}")
    volumes = [{"name": "data", "emptyDir": {}}]
    assert pods.output(container, other, volumes=volumes) == [str(len(paths))]
    for parent in [*parents, "/var/lib"]:
        assert not list(Path(parent).glob(new))


def test_host_paths_share_files_with_the_host(pods, tmp_path):
    script = "echo out > /rw/result; cat /ro/result; touch /ro/new 2>&1 | grep -o Read-only"
    mounts = [mount("host", "/rw"), mount("host", "/ro", readOnly=True)]
    volumes = [{"name": "host", "hostPath": {"path": str(tmp_path)}}, {"name": "own"}]
    assert pods.output(shell(script, volumeMounts=mounts), volumes=volumes) == ["out", "Read-only"]

    nested = shell("true", volumeMounts=[*mounts, mount("own", "/rw/inner")])
    end = ending(pods.finish(pods.start(nested, volumes=volumes)))
    assert "/rw/inner does not exist in its hostPath volume" in end["message"]
    assert [path.name for path in tmp_path.iterdir()] == ["result"]


def test_tmp_is_the_containers_and_shm_is_the_pods(pods):
    new = uuid.uuid4().hex
    init = shell(f"touch /tmp/{new} /dev/shm/{new}", "init")
    reader = shell(f"ls /dev/shm; test ! -e /tmp/{new}")
    assert pods.output(reader, initContainers=[init]) == [new]
    assert pods.output(shell("ls /dev/shm")) == []
    assert not Path("/dev/shm", new).exists()


def test_a_container_has_terminals_and_sees_only_its_own_processes(pods):
    script = "import os; os.openpty(); print(sum(name.isdigit() for name in os.listdir('/proc')))"
    assert pods.output(python(script)) == ["2"]


def test_a_deleted_pods_files_are_removed(pods, cluster):
    name = pods.start(shell("echo something"))
    folder = cluster.state.pods / pods.finish(name)["metadata"]["uid"]
    assert folder.exists()
    pods.kubectl("delete", "pod", name)
    assert eventually(lambda: not folder.exists())
