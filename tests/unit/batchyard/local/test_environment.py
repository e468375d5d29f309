import pytest

from batchyard.local.node.downward import Downward
from batchyard.local.node.environment import declared_variables, expand
from batchyard.local.node.volumes import File, project, write
from shared.errors import Problem

POD = {
    "metadata": {"name": "p", "labels": {"b": 'say "hi"', "a": "1"}},
    "spec": {
        "nodeName": "embedded",
        "containers": [
            {
                "name": "main",
                "resources": {"requests": {"cpu": "250m"}, "limits": {"memory": "1Gi"}},
            }
        ],
    },
}
DOWNWARD = Downward(POD, "10.244.0.7", "10.244.0.1", {"cpu": "8"})


def lookup(kind, name):
    return {("ConfigMap", "c"): {"A": b"config"}, ("Secret", "s"): {"A": b"secret"}}.get(
        (kind, name)
    )


def variables(**container):
    return declared_variables({"name": "main", **container}, DOWNWARD, lookup)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$(A)$(A)", "11"),
        ("$(MISSING)", "$(MISSING)"),
        ("$$(A)", "$(A)"),
        ("$$$(A)", "$1"),
        ("$A ${A} $(A $", "$A ${A} $(A $"),
        ("$(LOOP)", "$(A)"),
        ("$(echo $$)", "$(echo $$)"),
    ],
)
def test_expansion(text, expected):
    assert expand(text, {"A": "1", "LOOP": "$(A)"}) == expected


def test_later_variables_win_and_see_only_earlier_ones():
    assert variables(
        envFrom=[{"configMapRef": {"name": "c"}}, {"secretRef": {"name": "s"}}],
        env=[{"name": "B", "value": "$(A) $(C)"}, {"name": "C"}, {"name": "A", "value": "own"}],
    ) == {"A": "own", "B": "secret $(C)", "C": ""}


@pytest.mark.parametrize(
    ("reference", "message"),
    [({"name": "x", "key": "A"}, '"x" not found'), ({"name": "s", "key": "Z"}, 'no key "Z"')],
)
def test_a_missing_source_is_named_unless_optional(reference, message):
    def env(**extra):
        return [{"name": "V", "valueFrom": {"secretKeyRef": reference | extra}}]

    with pytest.raises(Problem, match=message):
        variables(env=env())
    assert variables(env=env(optional=True)) == {}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("metadata.name", "p"),
        ("metadata.labels['a']", "1"),
        ("metadata.annotations['absent']", ""),
        ("metadata.labels", 'a="1"\nb="say \\"hi\\""'),
        ("status.podIP", "10.244.0.7"),
        ("status.hostIP", "10.244.0.1"),
    ],
)
def test_fields(path, expected):
    assert DOWNWARD.value({"fieldRef": {"fieldPath": path}}) == expected


@pytest.mark.parametrize(
    ("resource", "divisor", "expected"),
    [
        ("requests.cpu", "0", "1"),
        ("requests.cpu", "1m", "250"),
        ("requests.memory", "0", "0"),
        ("limits.memory", "1Mi", "1024"),
        ("limits.cpu", "1", "8"),
    ],
)
def test_resources_round_up_and_limits_default_to_the_nodes(resource, divisor, expected):
    selector = {"resourceFieldRef": {"resource": resource, "divisor": divisor}}
    assert DOWNWARD.value(selector, "main") == expected


def test_a_projection_joins_its_sources_and_skips_what_is_optional():
    items = [{"key": "A", "path": "x/a", "mode": 0o700}, {"key": "Z", "path": "z"}]
    sources = [
        {"configMap": {"name": "c", "items": items, "optional": True}},
        {"secret": {"name": "s"}},
        {"secret": {"name": "absent", "optional": True}},
        {"serviceAccountToken": {"path": "token"}},
    ]
    volume = {"name": "v", "projected": {"sources": sources, "defaultMode": 0o440}}
    assert project(volume, DOWNWARD, lookup, lambda _: "T") == {
        "x/a": File(b"config", 0o700),
        "A": File(b"secret", 0o440),
        "token": File(b"T", 0o440),
    }


def test_rewriting_a_volume_touches_only_what_changed(tmp_path):
    before = {name: File(b"1", 0o644) for name in ("same", "changed", "removed")}
    write(tmp_path, before, earlier={})
    inode = (tmp_path / "same").stat().st_ino
    write(tmp_path, {"same": before["same"], "changed": File(b"2", 0o644)}, earlier=before)
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {"same": b"1", "changed": b"2"}
    assert (tmp_path / "same").stat().st_ino == inode


def test_a_source_is_read_once_however_many_variables_it_gives():
    asked = []
    reference = {"configMapKeyRef": {"name": "c", "key": "A"}}
    container = {"name": "main", "env": [{"name": name, "valueFrom": reference} for name in "XY"]}

    declared_variables(container, DOWNWARD, lambda *source: asked.append(source) or lookup(*source))

    assert asked == [("ConfigMap", "c")]
