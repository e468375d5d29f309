"""docker-compose.yml, read by the real Compose. Its services run as processes, with no Docker."""

import base64
import json
import shutil
import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import urllib3
import yaml

from shared.api.volcano.job import JOB
from tests.support.containers import Containers
from tests.support.jobs import job
from tests.support.programs import program
from tests.support.waiting import eventually

PASSWORDS = "REDIS_PASSWORD=forRedis1\nFLOWER_PASSWORD=forFlower2\n"
KUEUE_CONFIG = """
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
managedJobsNamespaceSelector: {}
multiKueue: {origin: here}
"""


@pytest.fixture
def config(tmp_path):
    shutil.copy(Path(__file__).parents[3] / "docker-compose.yml", tmp_path)

    def run(dot_env, *flags):
        (tmp_path / ".env").write_text(dot_env)
        compose = program("docker-compose", "docker-compose 5.*")
        command = [compose, *flags, "config", "--format=json"]
        environment = {"HOME": str(tmp_path)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def services_in(result):
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("missing", ["REDIS_PASSWORD", "FLOWER_PASSWORD"])
def test_there_is_no_default_password(config, missing):
    result = config(PASSWORDS.replace(missing, "OTHER"))

    assert result.returncode != 0
    assert f"{missing} is missing a value: set it in .env" in result.stderr


def test_only_loopback_is_published_and_few_services_get_the_credentials(config):
    services = services_in(config(PASSWORDS, "--profile=k3s"))

    def mounting(volume):
        mounts = {name: each.get("volumes", ()) for name, each in services.items()}
        return {name for name in mounts if any(m["source"] == volume for m in mounts[name])}

    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert mounting("kube") == {"kubeconfig", "install", "watch", "worker"}
    assert services["worker"]["environment"]["BATCHYARD_KUEUE_CONFIG"] == ""
    assert mounting("k3s-config") == {"kubeconfig", "k3s"}
    assert services["kubeconfig"]["depends_on"]["k3s"]["condition"] == "service_healthy"


def test_the_services_start_in_order_become_healthy_and_run_a_job(config, plane, ns, tmp_path):
    write_flattened(plane.kubeconfig, tmp_path / "mine")
    (tmp_path / "batchyard.env").write_text("BATCHYARD_LOG_LEVEL=debug\n")
    (tmp_path / "kueue").write_text(KUEUE_CONFIG)
    files = "KUBECONFIG_FILE=./mine\nKUEUE_CONFIG_FILE=./kueue\n"
    services = services_in(config(PASSWORDS + files))
    needs = {name: each.get("depends_on", {}).keys() - {"k3s"} for name, each in services.items()}

    with Containers(plane, tmp_path) as containers:

        def is_healthy(name):
            kind, *command = services[name]["healthcheck"]["test"]
            assert kind == "CMD"
            if name == "redis":
                command[1:1] = ["-p", "6379"]
            ports = {str(n): str(port) for (of, n), port in containers.ports.items() if of == name}
            command = containers.locate([ports.get(word, word) for word in command])
            check = subprocess.run(command, env=services[name]["environment"], capture_output=True)
            assert check.returncode == 0, (check, containers.processes[name].log)
            return True

        for name in TopologicalSorter(needs).static_order():
            for other in needs[name]:
                if services[name]["depends_on"][other]["condition"] == "service_healthy":
                    eventually(lambda other=other: is_healthy(other))
                else:
                    process = containers.processes[other]
                    assert process.popen.wait() == 0, process.log
            if name == "install":  # Here, Docker's host is this machine.
                copy = tmp_path / "kube" / "config"
                copy.write_text(copy.read_text().replace("host.docker.internal", "127.0.0.1"))
            containers.start(name, *with_volumes_in(tmp_path, services[name]))

        for name in ("watch", "worker", "beat", "flower"):
            eventually(lambda name=name: is_healthy(name), every=0.5)
        ns.create(JOB, job())
        ns.wait_for_job(pending=1)

        eventually(lambda: containers.processes["worker"].records("turn"))  # Only at debug.
        for name in ("install", "watch", "worker"):
            assert "multiKueue" in containers.processes[name].log
        metrics = f"http://127.0.0.1:{containers.ports['watch', 8080]}/metrics"
        assert b"batchyard_redis_up 1" in urllib3.request("GET", metrics).data
        flower = f"http://127.0.0.1:{containers.ports['flower', 5555]}/tasks"
        login = urllib3.make_headers(basic_auth="admin:forFlower2")
        assert urllib3.request("GET", flower).status == 401
        assert urllib3.request("GET", flower, headers=login).status == 200
        services["redis"]["environment"] = {}
        with pytest.raises(AssertionError, match="NOAUTH"):
            is_healthy("redis")


def write_flattened(source, path):
    kubeconfig = yaml.safe_load(source.read_text())
    cluster = kubeconfig["clusters"][0]["cluster"]
    authority = Path(cluster.pop("certificate-authority")).read_bytes()
    cluster["certificate-authority-data"] = base64.b64encode(authority).decode()
    path.write_text(yaml.safe_dump(kubeconfig))


def with_volumes_in(folder, service):
    """The service's command and environment, with each path moved to what is mounted there."""

    def moved(text):
        for mount in service.get("volumes", ()):
            if text.startswith(mount["target"]):
                source = folder / mount["source"]
                if mount["type"] == "volume":
                    source.mkdir(exist_ok=True)
                return str(source) + text.removeprefix(mount["target"])
        return text

    environment = {name: moved(value) for name, value in service.get("environment", {}).items()}
    return [moved(word) for word in service["command"]], environment
