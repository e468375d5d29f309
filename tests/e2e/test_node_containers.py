import subprocess
import sys
import uuid

import pytest

from shared.api.pods.serving import REPLICA_SET
from shared.api.resources import EVENT, POD
from tests.e2e.pods import ending, is_ready, processes_with, python, shell
from tests.support.waiting import eventually


def test_exit_codes_are_true(pods):
    pod = pods.finish(
        pods.start(
            shell("true", "a"),
            shell("exit 42", "b"),
            shell("kill -9 $$$$", "c"),
            shell("kill -TERM $$$$", "d"),
            shell("", "e") | {"command": ["no-such-program"]},
        )
    )
    assert [ending(pod, index)["exitCode"] for index in range(5)] == [0, 42, 137, 143, 128]
    assert ending(pod, 4)["reason"] == "StartError"
    assert "no-such-program" in ending(pod, 4)["message"]
    assert pod["status"]["phase"] == "Failed"


def test_reporting_leaves_a_pods_metadata_alone(pods):
    pod = pods.finish(pods.start(shell("true"), labels={"team": "a"}))
    assert pod["metadata"]["labels"] == {"team": "a"}


def test_a_container_without_a_command_fails_with_that_reason(pods):
    name = pods.start({"name": "web", "image": "nginx"}, restartPolicy="Always")
    status = pods.finish(name)["status"]
    assert (status["phase"], status["reason"]) == ("Failed", "NoCommand")
    assert "container web has no command" in pods.kubectl("logs", name).stderr


def test_a_replica_without_a_command_waits_so_that_it_is_not_replaced_without_end(pods):
    template = {
        "metadata": {"labels": {"app": "web"}},
        "spec": {"containers": [{"name": "web", "image": "nginx"}]},
    }
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    metadata = {"namespace": "default", "name": "web"}
    owner = pods.kube.create(REPLICA_SET, {"metadata": metadata, "spec": spec})

    def replicas():
        return pods.kube.list(POD, "default", labels="app=web")

    name = eventually(replicas)[0]["metadata"]["name"]
    status = pods.wait(name, lambda pod: "containerStatuses" in pod["status"])["status"]
    pods.kube.delete(REPLICA_SET, owner, propagation="Background")
    assert status["phase"] == "Pending"
    assert status["containerStatuses"][0]["state"]["waiting"]["reason"] == "NoCommand"
    eventually(lambda: not replicas())


def test_variables_come_from_the_pod_and_never_from_the_host(pods):
    pods.create("ConfigMap", "variables", data={"COLOUR": "red"})
    pods.create("Secret", "variables", stringData={"word": "a b; $(id) 'é'"})
    container = {
        "name": "main",
        "image": "ignored",
        "command": ["env"],
        "args": ["ARGUMENT=$(WORD)"],
        "envFrom": [{"prefix": "MY_", "configMapRef": {"name": "variables"}}],
        "env": [
            {"name": "WORD", "valueFrom": {"secretKeyRef": {"name": "variables", "key": "word"}}},
            {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
            {"name": "BOTH", "value": "$(MY_COLOUR) on $(NODE)"},
        ],
    }
    seen = dict(line.split("=", 1) for line in pods.output(container))
    assert seen["ARGUMENT"] == seen["WORD"] == "a b; $(id) 'é'"
    assert seen["BOTH"] == "red on embedded"
    given = {"ARGUMENT", "BOTH", "MY_COLOUR", "NODE", "WORD", "HOME", "HOSTNAME", "PATH", "TMPDIR"}
    assert seen.keys() <= given | {"KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"}


def test_python_is_batchyards_own_even_in_a_login_shell(pods):
    login = shell("") | {"command": ["sh", "-lc", "python -c 'import sys; print(sys.prefix)'"]}
    assert pods.output(login)[-1] == sys.prefix


def test_a_missing_secret_is_named_and_waited_for(pods):
    name = pods.start(shell("echo $key", envFrom=[{"secretRef": {"name": "late"}}]))
    pods.wait(name, lambda pod: 'Secret "late" not found' in str(pod["status"]))
    pods.create("Secret", "late", stringData={"key": "here"})
    pods.finish(name)
    assert pods.logs(name) == "here\n"


def test_a_failed_init_container_fails_the_pod_before_it_starts(pods):
    status = pods.finish(pods.start(shell("true"), initContainers=[shell("exit 3", "init")]))
    status = status["status"]
    assert status["phase"] == "Failed"
    assert status["initContainerStatuses"][0]["state"]["terminated"]["exitCode"] == 3
    assert status["containerStatuses"][0]["state"] == {"waiting": {"reason": "PodInitializing"}}


def test_init_containers_run_in_order_and_a_sidecar_ends_last(pods, namespaces):
    shared = {"volumeMounts": [{"name": "notes", "mountPath": "/notes"}]}
    probe = {"exec": {"command": ["grep", "sidecar", "/notes/all"]}}
    sidecar = shell(
        "trap 'cat /notes/all; exit' TERM; echo sidecar >> /notes/all; sleep 600 & wait",
        "sidecar",
        restartPolicy="Always",
        startupProbe=probe | {"periodSeconds": 1, "failureThreshold": 60},
        **shared,
    )
    first, second = (shell(f"echo {n} >> /notes/all", n, **shared) for n in ("first", "second"))
    name = pods.start(
        shell("echo main >> /notes/all", **shared),
        initContainers=[first, sidecar, second],
        volumes=[{"name": "notes", "emptyDir": {}}],
    )
    assert pods.finish(name)["status"]["phase"] == "Succeeded"
    assert pods.logs(name, "-c", "sidecar").split() == ["first", "sidecar", "second", "main"]


def test_on_failure_restarts_until_success_and_keeps_the_previous_log(pods, namespaces):
    script = "if [ -e /state/ran ]; then echo second; else touch /state/ran; echo first; exit 1; fi"
    name = pods.start(
        shell(script, volumeMounts=[{"name": "state", "mountPath": "/state"}]),
        volumes=[{"name": "state", "emptyDir": {}}],
        restartPolicy="OnFailure",
    )
    status = pods.finish(name)["status"]
    assert (status["phase"], status["containerStatuses"][0]["restartCount"]) == ("Succeeded", 1)
    assert (pods.logs(name, "--previous"), pods.logs(name)) == ("first\n", "second\n")


def test_a_crash_loop_backs_off(pods):
    name = pods.start(shell("echo oops; exit 7"), restartPolicy="Always")
    status = pods.wait(name, lambda pod: "CrashLoopBackOff" in str(pod["status"]))["status"]
    assert status["phase"] == "Running"
    assert status["containerStatuses"][0]["lastState"]["terminated"]["exitCode"] == 7
    assert pods.logs(name, "--previous") == "oops\n"


def test_probes_decide_readiness(pods, namespaces):
    def server(port, **probe):
        script = f"python -m http.server {port}"
        ports = [{"name": f"p{port}", "containerPort": port}]
        return shell(script, f"c{port}", ports=ports, readinessProbe=probe | {"periodSeconds": 1})

    name = pods.start(
        server(80, httpGet={"port": "p80"}),
        server(81, tcpSocket={"port": 81}),
        server(82, httpGet={"port": 82, "path": "/missing"}),
    )
    eventually(lambda: "404" in pods.kubectl("logs", name, "-c", "c82").stdout)
    pod = pods.wait(name, lambda pod: "unready status: [c82]" in str(pod["status"]))
    assert not is_ready(pod)


def test_a_failed_liveness_probe_ends_the_container_and_says_so(pods):
    probe = {"exec": {"command": ["sh", "-c", "echo stuck; false"]}, "failureThreshold": 1}
    name = pods.start(shell("exec sleep 600", livenessProbe=probe | {"timeoutSeconds": 30}))
    end = ending(pods.finish(name))
    assert (end["exitCode"], end["message"]) == (143, "liveness probe failed: exit code 1 stuck")
    assert eventually(
        lambda: pods.kube.list(EVENT, fields=f"involvedObject.name={name},type=Warning")
    )


def test_a_failed_post_start_hook_ends_the_container(pods):
    hook = {"postStart": {"exec": {"command": ["false"]}}}
    end = ending(pods.finish(pods.start(shell("exec sleep 600", lifecycle=hook))))
    assert end["message"] == "postStart hook failed: exit code 1"


def test_a_pod_that_the_node_cannot_handle_stops_no_other(pods, namespaces):
    bystander = pods.start(shell("sleep 600"))
    pods.wait(bystander, is_ready)
    mounts = [{"name": "data", "mountPath": "/data", "subPath": "nul\0"}]
    bad = pods.start(shell("true", volumeMounts=mounts), volumes=[{"name": "data"}])
    assert pods.finish(bad)["status"]["reason"] == "NodeError"
    assert pods.output(shell("echo next")) == ["next"]
    assert is_ready(pods.get(bystander))


def test_deletion_runs_pre_stop_then_reports_the_end_before_the_pod_goes(pods):
    script = "trap 'exit $(cat code)' TERM; echo waiting; sleep 600 & wait"
    hook = {"preStop": {"exec": {"command": ["sh", "-c", "echo 5 > code"]}}}
    name = pods.start(shell(script, lifecycle=hook))
    pods.wait_for_log(name, "waiting")
    pod = pods.wait(name, is_ready)
    pods.kube.delete(POD, pod)

    seen = []
    version = pod["metadata"]["resourceVersion"]
    for events in pods.kube.watch(POD, version, fields=f"metadata.name={name}", seconds=60):
        seen += [event for event in events if event["type"] != "BOOKMARK"]
        if seen and seen[-1]["type"] == "DELETED":
            break
    last_update = seen[-2]["object"]
    assert (seen[-1]["type"], last_update["status"]["phase"]) == ("DELETED", "Failed")
    assert ending(last_update)["exitCode"] == 5


def test_a_container_that_ignores_sigterm_is_killed_with_all_it_started(pods):
    mark = uuid.uuid4().hex
    script = f"trap '' TERM; setsid sh -c 'sleep 600; : {mark}' & echo deaf; sleep 600"
    name = pods.start(shell(script), terminationGracePeriodSeconds=1)
    pods.wait_for_log(name, "deaf")
    assert processes_with(mark)
    pods.kube.delete(POD, pods.get(name))
    eventually(lambda: pods.get(name) is None)
    assert not processes_with(mark)


def test_the_active_deadline_fails_the_pod(pods):
    status = pods.finish(pods.start(shell("exec sleep 600"), activeDeadlineSeconds=1))["status"]
    assert (status["phase"], status["reason"]) == ("Failed", "DeadlineExceeded")


def test_termination_messages(pods, namespaces):
    pod = pods.finish(
        pods.start(
            shell("printf written > /dev/termination-log", "a"),
            shell("echo logged >&2; false", "b", terminationMessagePolicy="FallbackToLogsOnError"),
        )
    )
    assert (ending(pod, 0)["message"], ending(pod, 1)["message"]) == ("written", "logged\n")


def test_logs_can_be_followed_and_cut(pods):
    script = "trap 'printf last; exit' TERM; seq 3; sleep 600 & wait"
    name = pods.start(shell(script))
    pods.wait_for_log(name, "3")
    assert pods.logs(name, "--tail=2") == "2\n3\n"
    assert pods.logs(name, "--limit-bytes=3") == "1\n2"
    assert pods.logs(name, "--tail=1", "--timestamps").endswith("Z 3\n")
    assert "previous terminated container" in pods.kubectl("logs", name, "--previous").stderr

    command = [*pods.kubectl_command, "logs", "-f", name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
        assert follower.stdout.readline() == "1\n"
        pods.kube.delete(POD, pods.get(name))
        assert follower.stdout.read() == "2\n3\nlast"


@pytest.mark.parametrize(("gpus", "fits"), [(4, True), (5, False)])
def test_the_scheduler_counts_extended_resources(pods, gpus, fits):
    name = pods.start(python("pass", resources={"limits": {"nvidia.com/gpu": gpus}}))
    conditions = eventually(lambda: pods.get(name)["status"].get("conditions"))
    assert ("Insufficient nvidia.com/gpu" not in str(conditions)) == fits
