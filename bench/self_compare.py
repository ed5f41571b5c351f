#!/usr/bin/env python3
"""How often a kernel that is compared with itself is called faster.

Each comparison is one `kernhone check`, whose variant is the kernel's own text. `kernhone tune` would be
quicker, but its trials are timed less patiently than a verdict is.
"""

import argparse
import itertools
import re
import sys
from collections import Counter
from functools import partial

from driver import (
    PASSING_VERDICTS,
    Application,
    Record,
    add_device_option,
    add_options,
    open_driver,
    passed,
    print_table,
    reason_of,
)

# A full size costs far more to check, and the small ones, of a few microseconds, are the noisier.
SMALL_ROUNDS_PER_FULL_ROUND = 3


def own_text(application: Application) -> str:
    kernel = re.search(r"^__global__ .*?^}\n", application.source.read_text(), re.DOTALL | re.MULTILINE)
    if kernel is None:
        sys.exit(f"{application.source}: it defines no kernel")
    return kernel.group()


def schedule(names: list[str], count: int) -> list[Application]:
    sizes = [True] * SMALL_ROUNDS_PER_FULL_ROUND + [False]
    rounds = [Application(name, small) for small in sizes for name in names]
    return list(itertools.islice(itertools.cycle(rounds), count))


def row_of(size: str, records: list[Record]) -> list[object]:
    verdicts = Counter(record["verdict"] for record in records)
    speedups = [record["speedup"] for record in records]
    spread = f"{min(speedups):.3f}x to {max(speedups):.3f}x" if records else ""
    return [size, len(records), *(verdicts[verdict] for verdict in PASSING_VERDICTS), spread]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    add_device_option(parser)
    parser.add_argument("--count", type=int, default=216, metavar="N", help="comparisons to make")
    options = parser.parse_args()
    applications = {f"{each.label} {i}": each for i, each in enumerate(schedule(options.only, options.count))}
    with open_driver(options, options.device) as driver:
        records = driver.run(
            {key: partial(driver.check, each, own_text(each)) for key, each in applications.items()}
        )
    timed = {key: record for key, record in records.items() if passed(record)}
    print_table(
        ["Size", "Comparisons", "Faster", "Slower", "Inconclusive", "Speedups"],
        [
            row_of("small", [record for key, record in timed.items() if applications[key].small]),
            row_of("full", [record for key, record in timed.items() if not applications[key].small]),
            row_of("both", list(timed.values())),
        ],
    )
    for key, record in records.items():
        if record.get("verdict") != "inconclusive":
            print(f"- {key}: {record.get('verdict', 'failed')}: {reason_of(record)}")
    if options.device != "cuda":
        print("These are the emulator's estimates, which have no noise. The figure needs a GPU.")
    return 0 if len(timed) == len(applications) else 1


if __name__ == "__main__":
    sys.exit(main())
