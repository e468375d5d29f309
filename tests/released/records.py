"""The records of each release: a folder named for its version, with a YAML file for each topic.

What a release offered is a tree of names. Each leaf lists facts, such as a type or a `=choice`, and
a later release may only add to them.
"""

from pathlib import Path

import yaml

HERE = Path(__file__).parent
RELEASES = sorted(folder.name for folder in HERE.glob("[0-9]*"))


class _Dumper(yaml.SafeDumper):
    def represent_mapping(self, tag, mapping, flow_style=None):
        """Text of several lines is readable only in block style."""
        node = super().represent_mapping(tag, mapping, flow_style)
        for _, value in node.value:
            if isinstance(value, yaml.ScalarNode) and "\n" in value.value:
                node.flow_style, value.style = False, "|"
        return node


def read(release, topic):
    return yaml.load((HERE / release / f"{topic}.yaml").read_text(), yaml.CSafeLoader)


def write(release, topic, record):
    (HERE / release).mkdir(exist_ok=True)
    text = yaml.dump(record, Dumper=_Dumper, default_flow_style=None, width=200)
    (HERE / release / f"{topic}.yaml").write_text(text)


def withdrawn(recorded, offered, path=()):
    """A line for each thing that was recorded and is no longer offered."""
    lines = []
    for name in recorded:
        if name not in offered:
            lines.append(" > ".join(map(str, (*path, name))))
        elif isinstance(recorded, dict):
            lines += withdrawn(recorded[name], offered[name], (*path, name))
    return lines
