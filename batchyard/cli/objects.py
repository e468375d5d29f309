"""Prints whole objects, for `-o json` and `-o yaml`."""

from collections.abc import Sequence

from batchyard.client.text import show_json
from batchyard.install.yaml_stream import as_yaml
from shared.api.resources import Json


def show_objects(objects: Sequence[Json], output: str, *, as_list: bool) -> None:
    items = list(objects if output == "json" else map(_without_managed_fields, objects))
    for document in [{"apiVersion": "v1", "kind": "List", "items": items}] if as_list else items:
        if output == "json":
            show_json(document)
        else:
            print(as_yaml([document]), end="", flush=True)  # It escapes every control character.


def _without_managed_fields(obj: Json) -> Json:
    """YAML is for people to read, and kubectl leaves these out too."""
    metadata = {name: value for name, value in obj["metadata"].items() if name != "managedFields"}
    return obj | {"metadata": metadata}
