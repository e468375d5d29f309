"""What this checkout offers, as far as that can be seen without a cluster."""

import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import typer
import yaml
from pydantic import TypeAdapter

from batchyard.cli.app import app
from shared.settings import Settings
from tests.support.chart import CHART, helm
from tests.support.cli import Cli

_DESCRIBE_CELERY_APP = """
import json, sys
from celery.app.utils import find_app

app = find_app(sys.argv[1])
app.loader.import_default_modules()
print(json.dumps({
    "tasks": sorted(name for name in app.tasks if not name.startswith("celery.")),
    "queues": sorted(queue.name for queue in app.conf.task_queues or ()),
}))
"""


def commands():
    return dict(_commands(typer.main.get_command(app), "batchyard"))


def _commands(command, name, parent=None):
    context = command.context_class(command, parent, **command.context_settings)
    parameters = command.get_params(context)
    options = [each for each in parameters if each.param_type_name == "option"]
    arguments = [each for each in parameters if each not in options]
    described = {f"argument {n}": _parameter(each) for n, each in enumerate(arguments, 1)}
    for option in options:
        long, *others = sorted([*option.opts, *option.secondary_opts], key=len, reverse=True)
        described[long] = [*others, *_parameter(option)]
    yield name, described
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(subcommand, f"{name} {word}", context)


def _parameter(parameter):
    if getattr(parameter, "is_flag", False):
        return ["flag"]
    schema = TypeAdapter(parameter.type_descriptor.annotation).json_schema()
    facts = _facts(schema.get("items", schema), schema)
    if parameter.multiple or parameter.nargs == -1:
        facts.append("repeatable")
    if not parameter.required:
        facts.append("optional")
    return facts


def settings():
    prefix, schema = Settings.model_config["env_prefix"], Settings.model_json_schema()
    described = {}
    for name, field in Settings.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if hasattr(default, "get_secret_value"):
            default = default.get_secret_value()
        facts = _facts(schema["properties"][name] | {"default": default}, schema)
        described[f"{prefix}{name}".upper()] = facts
    return described


def celery_apps():
    """Each is found as `celery -A NAME` finds it, in its own process because it sets up logging."""

    def describe(name):
        command = [sys.executable, "-c", _DESCRIBE_CELERY_APP, name]
        return json.loads(subprocess.check_output(command, cwd=CHART))

    return {name: describe(name) for name in ("workers", "beat")}


def crds():
    with tempfile.TemporaryDirectory() as folder, Cli(Path(folder)) as cli:
        printed = cli("install", "--dry-run", "--mutating-policy", "none")
        assert printed.code == 0, printed.err
        objects = list(yaml.load_all(printed.out, yaml.CSafeLoader))
    return {
        obj["metadata"]["name"]: _crd(obj["spec"])
        for obj in objects
        if obj["kind"] == "CustomResourceDefinition"
    }


def _crd(spec):
    names = spec["names"]
    described = {
        "kind": [names["kind"], spec["scope"]],
        "names": [names["singular"], *names.get("shortNames", [])],
        "categories": names.get("categories", []),
    }
    for version in (each for each in spec["versions"] if each["served"]):
        schema = version["schema"]["openAPIV3Schema"]
        served = {
            "subresources": sorted(version.get("subresources", {})),
            "fields": dict(_fields(schema, schema)),
        }
        # Equal versions share one object, which YAML then writes only once.
        described[version["name"]] = next((v for v in described.values() if v == served), served)
    return described


def chart_values():
    schema = json.loads((CHART / "values.schema.json").read_text())
    return dict(_fields(schema, schema))


def chart_defaults():
    return yaml.safe_load(helm("show", "values", CHART).stdout)


def package():
    project = tomllib.loads((CHART.parents[1] / "pyproject.toml").read_text())["project"]
    return {
        "name": [project["name"]],
        "programs": sorted(project["scripts"]),
        "extras": sorted(project["optional-dependencies"]),
    }


def _fields(schema, root, path=""):
    """Yields the path and the facts of everything inside a JSON Schema."""
    schema = _resolved(schema, root)
    for name, inner in schema.get("properties", {}).items():
        optional = [] if name in schema.get("required", ()) else ["optional"]
        yield f"{path}.{name}", [*_facts(inner, root), *optional]
        yield from _fields(inner, root, f"{path}.{name}")
    for keyword, suffix in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(inner := schema.get(keyword), dict):
            yield path + suffix, _facts(inner, root)
            yield from _fields(inner, root, path + suffix)


def _facts(schema, root):
    """A value's types, its choices, and its default."""
    schema = _resolved(schema, root)
    types = schema.get("type", [])
    facts = [types] if isinstance(types, str) else [*types]
    facts += [fact for other in schema.get("anyOf", ()) for fact in _facts(other, root)]
    facts += [f"={choice}" for choice in schema.get("enum", ())]
    if schema.get("x-kubernetes-int-or-string"):
        facts += ["integer", "string"]
    if schema.get("x-kubernetes-preserve-unknown-fields"):
        facts.append("any fields")
    if "default" in schema:
        facts.append(f"default {json.dumps(schema['default'])}")
    return facts


def _resolved(schema, root):
    if "$ref" not in schema:
        return schema
    _, section, name = schema["$ref"].split("/")
    return root[section][name] | schema


TOPICS = {
    "commands": commands,
    "settings": settings,
    "celery-apps": celery_apps,
    "crds": crds,
    "chart-values": chart_values,
    "package": package,
}
