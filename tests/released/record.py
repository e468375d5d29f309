"""Records this checkout as a release: `python -m tests.released.record VERSION`."""

import argparse

from tests.released import records, surface


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version")
    release = parser.parse_args().version
    if release in records.RELEASES:
        parser.error(f"{release} is recorded already, and a release's records never change")
    for topic, observe in surface.TOPICS.items():
        records.write(release, topic, observe())
    records.write(release, "chart-defaults", surface.chart_defaults())


if __name__ == "__main__":
    main()
