import codecs
import json
import tracemalloc

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from batchyard.client.manifests.open_fields import OPEN_FIELDS
from batchyard.client.manifests.reading import parse_manifests, read_manifests
from batchyard.client.manifests.unknown_fields import Schemas
from shared.api.catalog import DEFINITIONS
from shared.api.crd import _walk
from shared.api.volcano.pod_group import POD_GROUP
from shared.errors import Problem
from shared.yaml_files.documents import MAX_DEPTH, MAX_SIZE

HEAD = "apiVersion: v1\nkind: Thing\nmetadata: {name: a}\n"
YAML = HEAD + "text: |\n  é 😀\n  two\n"
THING = {"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}, "text": "é 😀\ntwo\n"}


def parse(data):
    return parse_manifests(data.encode() if isinstance(data, str) else data, "f")


def nested(depth, inside=""):
    return "[" * depth + inside + "]" * depth


SPELLINGS = {
    "crlf": YAML.replace("\n", "\r\n"),
    "bom": codecs.BOM_UTF8 + YAML.encode(),
    "utf-16": YAML.encode("utf-16"),
    "utf-16 with no bom": YAML.encode("utf-16-be"),
    "utf-32": YAML.encode("utf-32"),
    "empty documents": f"---\n# nothing\n---\n\n--- # here\n{YAML}...\n---\nnull\n",
    "joined files": f"---\n---\n\ufeff{YAML}",
    "json with tabs": "\t" + json.dumps(THING, indent="\t"),
    "json as a yaml document": json.dumps(THING, ensure_ascii=False) + "\n---\n",
    "list": json.dumps({"apiVersion": "v1", "kind": "List", "items": [THING]}),
    "merge key": "<<: {apiVersion: v1, kind: X}\nkind: Thing\nmetadata: {name: a}\n"
    'text: "é 😀\\ntwo\\n"',
}


@pytest.mark.parametrize("data", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_object(data):
    assert [each.obj for each in parse(data)] == [THING]


@settings(max_examples=100)
@given(st.dictionaries(st.text(), st.text()), st.booleans(), st.sampled_from([": ", "\r\n\t:"]))
@example({"k" * 2000: '\\ud83d\\", ":', "\x7f\x85": "\u2028 \ufeff\uffff"}, False, ":")
def test_json_means_what_it_means_to_a_json_parser(data, ascii_only, colon):
    thing = THING | {"data": data}
    text = json.dumps(thing, ensure_ascii=ascii_only, separators=(",", colon))
    assert [each.obj for each in parse(text + text)] == [thing, thing]


def test_each_object_knows_its_place():
    typed_list = "apiVersion: v1\nkind: PodList\nitems: [{metadata: {name: p}}]"
    found = parse(f"# top\n{HEAD}---\n{typed_list}")
    assert [(each.place, each.obj["kind"]) for each in found] == [
        ("f:2", "Thing"),
        ("f:6, item 1", "Pod"),
    ]


BOMB = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 10}]\n" for n in range(1, 30))
MISTAKES = {
    HEAD + "a: 1\na: 2": "f:5: the key 'a' is already on line 4",
    HEAD + "1: a\n'1': b": "f:5: the key '1' is already on line 4",
    '{"a": 1,\n"a": 2}': "f:2: the key 'a' is already on line 1",
    HEAD + HEAD: "f:4: .* put --- between two objects",
    HEAD + BOMB: "f:12: aliases expand the file to more than 32 MiB",
    HEAD + "a: &a [*a]": r"f:4: \*a follows no complete &a",
    HEAD + "a: &a 1\n---\nb: *a": r"f:6: \*a follows no complete &a",
    HEAD + f"a: {nested(100_000)}": "f:4: .* nest",
    f'{{"a":\n{nested(100_000)}}}': "f:2: .* nest",
    f'{{"a":\n{nested(200)}}}': "f:2: values are nested more than 100 deep",
    HEAD + f"a: &a {nested(60)}\nb: {nested(60, '*a')}": "f:5: values are nested more",
    HEAD + "<<: 1": "f:4: << takes a mapping",
    HEAD + "a: .inf": "f:4: Kubernetes has no number .inf",
    HEAD + "a: !!int x": "f:4: 'x' is not a !!int",
    HEAD + "a: {{ value }}": "f:4: a key must be text.* fill in the template",
    HEAD + "a:\n\tb: 1": "f:5: not valid YAML.* indent with spaces",
    HEAD + "a: é\nb: \x1b": r"f:5: YAML does not allow the character U\+001B",
    HEAD.encode() + b"a: \xe9": "f:4: this is not UTF-8",
    "```yaml\n" + HEAD: "f:1: not valid YAML.* remove the Markdown fence",
    HEAD.replace("kind: ", "kind:\xa0"): "line 2 has a no-break space",
    "// a job\n{}": "line 1 has a // comment",
    "\n- a": "f:2: expected an object",
    "kind: Thing": "f:1: apiVersion is missing",
    HEAD.replace("v1", "../v1"): "apiVersion must be VERSION or GROUP/VERSION",
    HEAD.replace("name: a", "name: 7"): "metadata.name must be text",
    HEAD.replace("name: a", ""): "metadata.name is missing",
    "apiVersion: v1\nkind: List\nitems: [1]": "f:1, item 1: expected an object",
}


@pytest.mark.parametrize(("data", "message"), MISTAKES.items(), ids=MISTAKES.values())
def test_a_mistake_is_named_with_its_line(data, message):
    with pytest.raises(Problem, match=message):
        parse(data)


def test_the_limits_are_where_they_are_said_to_be():
    assert parse(HEAD + f"a: {nested(MAX_DEPTH - 1)}")
    with pytest.raises(Problem, match="nested"):
        parse(HEAD + f"a: {nested(MAX_DEPTH)}")
    with pytest.raises(Problem, match="f is larger than 32 MiB"):
        parse(b"#" * (MAX_SIZE + 1))


HUGE_VALUES = {
    "escaped newlines": r"\n",
    "escaped quotes": r"\"",
    "escaped backslashes": r"\\",
    "escaped emoji": r"\ud83d\ude00",
    "spaces": " ",
}


@pytest.mark.parametrize("piece", HUGE_VALUES.values(), ids=HUGE_VALUES)
def test_memory_is_in_proportion_to_the_file(piece):
    data = json.dumps(THING | {"text": "@"}).replace("@", piece * (2**18 // len(piece))).encode()
    tracemalloc.start()
    try:
        parse(data)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 15 * len(data)


def test_each_field_that_a_crd_leaves_open_has_a_schema():
    open_fields = {
        path.rpartition(".")[2].removesuffix("[]")
        for definition in DEFINITIONS
        for path, field in _walk(definition.schema()["properties"].get("spec", {}))
        if path and field.get("x-kubernetes-preserve-unknown-fields")
    }
    assert open_fields <= OPEN_FIELDS.keys()


def test_a_spec_that_is_open_as_a_whole_is_not_taken_for_a_pods():
    pod_group = {"spec": {"minMember": 2}}
    assert Schemas(kube=None).unknown_in_open_fields(POD_GROUP, pod_group) == []


def test_a_folder_is_its_manifests_by_name(tmp_path):
    with pytest.raises(Problem, match="there is no object in"):
        read_manifests([str(tmp_path)])
    for name in ("b.yml", "a.yaml", "README.md"):
        (tmp_path / name).write_text(HEAD)

    places = [each.place for each in read_manifests([str(tmp_path)])]

    assert places == [f"{tmp_path}/a.yaml:1", f"{tmp_path}/b.yml:1"]
    with pytest.raises(Problem, match=r"cannot read .*absent: No such file"):
        read_manifests([str(tmp_path / "absent")])
