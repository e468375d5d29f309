"""Runs seeds on every core, and prints the command that replays each one that fails."""

import argparse
import sys
import time
from collections import Counter
from itertools import count, islice

from tests.simulation.sabotage import SABOTAGES
from tests.simulation.seeds import run_seeds
from tests.simulation.stories import STORIES, story_of


def main():
    parser = argparse.ArgumentParser("python -m tests.simulation", description=__doc__)
    parser.add_argument("--seeds", type=int, default=10_000, help="how many to run")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--story", choices=STORIES, help="run only the seeds that tell this one")
    parser.add_argument("--replay", type=int, metavar="SEED", help="print one seed's history")
    parser.add_argument("--sabotage", choices=SABOTAGES, help="break batchyard on purpose")
    parser.add_argument("--max-failures", type=int, default=10, help="stop after this many")
    options = parser.parse_args()
    fitting = (seed for seed in count(options.first) if options.story in (None, story_of(seed)))
    seeds = list(islice(fitting, options.seeds))
    replay = [] if options.replay is None else [options.replay]

    ran, failed, faults, began = 0, 0, Counter(), time.monotonic()
    for seed, violation, counts, history in run_seeds(
        replay or seeds, options.sabotage, bool(replay)
    ):
        ran, faults = ran + 1, faults + counts
        if ran % 100 == 0:
            minutes = (time.monotonic() - began) / 60
            print(f"{ran} of {len(seeds)} in {minutes:.1f} min, {failed} failed", flush=True)
        if history:
            print(*history, sep="\n")
        if violation:
            flags = f"--replay {seed}" + (
                f" --sabotage {options.sabotage}" * bool(options.sabotage)
            )
            print(f"{violation}\n    {parser.prog} {flags}", flush=True)
            if (failed := failed + 1) == options.max_failures:
                break
    print("faults:", ", ".join(f"{times} {fault}" for fault, times in sorted(faults.items())))
    print(f"{ran - failed} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
