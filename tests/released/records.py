"""The records of each release: a folder named for its version, with a YAML file for each topic.

A record is a tree of names. Each leaf lists facts, and a later release may only add to them.
"""

from pathlib import Path

import yaml

HERE = Path(__file__).parent
RELEASES = sorted(folder.name for folder in HERE.glob("[0-9]*"))


def read(release, topic):
    return yaml.load((HERE / release / f"{topic}.yaml").read_text(), yaml.CSafeLoader)


def write(release, topic, record):
    (HERE / release).mkdir(exist_ok=True)
    text = yaml.dump(record, Dumper=yaml.CSafeDumper, default_flow_style=None, width=200)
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
