"""CEL for the JSON Patches of a MutatingAdmissionPolicy.

An ApplyConfiguration would be shorter, but it fails on a pod that repeats a variable or a port.
"""

from collections.abc import Sequence

from shared.api.resources import Json

Path = Sequence[str]


def mutation(condition: str, patches: str) -> Json:
    return {"patchType": "JSONPatch", "jsonPatch": {"expression": f"{condition} ? {patches} : []"}}


def put(path: Path, value: str) -> str:
    """Also adds the maps on the way. An empty one would be dropped before the next mutation."""
    parents = (_unless_present(path[:end], "{}") for end in range(1, len(path)))
    return " + ".join([*parents, _add(path, value)])


def append(path: Path, value: str) -> str:
    return f"{_unless_present(path, '[]')} + {_add((*path, '-'), value)}"


def remove(path: Path) -> str:
    return f"[JSONPatch{{op: 'remove', path: '{_pointer(path)}'}}]"


def _unless_present(path: Path, empty: str) -> str:
    return f"(dyn(object).?{'.?'.join(path)}.hasValue() ? [] : {_add(path, empty)})"


def _add(path: Path, value: str) -> str:
    return f"[JSONPatch{{op: 'add', path: '{_pointer(path)}', value: {value}}}]"


def _pointer(path: Path) -> str:
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in path)
