"""Records this checkout as a release: `python -m tests.released.record VERSION`."""

import argparse
import tempfile
from pathlib import Path

from tests.released import behaviour, records, scenario, state_folder, surface
from tests.released.installation import installation, start


def observe(folder):
    """Yields each topic with its record."""
    for topic, describe in surface.TOPICS.items():
        yield topic, describe()
    yield "chart-defaults", surface.chart_defaults()
    with installation(folder / "plane", folder) as site:
        start(site)
        for topic, describe in behaviour.TOPICS.items():
            yield topic, describe(site)
        yield "stored-objects", scenario.stored_objects(site)
    yield "state-folder", state_folder.save(folder / "home", folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version")
    release = parser.parse_args().version
    if release in records.RELEASES:
        parser.error(f"{release} is recorded already, and a release's records never change")
    with tempfile.TemporaryDirectory() as folder:
        observed = dict(observe(Path(folder).resolve()))
    for topic, record in observed.items():
        records.write(release, topic, record)


if __name__ == "__main__":
    main()
