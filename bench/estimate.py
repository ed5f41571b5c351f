#!/usr/bin/env python3
"""How often the emulator's estimate picks the faster of two versions of a kernel.

These pairs are held out: never calibrate the emulator on them.
"""

import argparse
import itertools
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from driver import Application, Record, add_options, load_records, open_driver, passed, print_table, reason_of

CLEAR_DIFFERENCE = 1.5


@dataclass(frozen=True)
class Pair:
    """Two versions of a kernel, and by how much the GPU and the estimate put `faster` ahead."""

    kernel: str
    faster: str
    slower: str
    measured: float
    estimated: float


def clear_pairs(measured: dict[str, Record], estimated: dict[str, Record]) -> list[Pair]:
    # Each version's measured and estimated speedup over the original.
    kernels: dict[str, list[tuple[float, float, str]]] = defaultdict(lambda: [(1.0, 1.0, "original")])
    for key in sorted(measured.keys() & estimated.keys()):
        kernel, version = key.split("/")
        kernels[kernel].append((measured[key]["speedup"], estimated[key]["speedup"], version))
    pairs = [
        Pair(kernel, faster[2], slower[2], faster[0] / slower[0], faster[1] / slower[1])
        for kernel, versions in kernels.items()
        for slower, faster in itertools.combinations(sorted(versions), 2)
    ]
    return [pair for pair in pairs if pair.measured >= CLEAR_DIFFERENCE]


def speedups_in(path: Path, measured: bool) -> dict[str, Record]:
    records = load_records(path)
    for key, record in records.items():
        if not passed(record):
            print(f"{path}: {key} is left out: {reason_of(record)}\n")
        elif record["measured"] != measured:
            sys.exit(f"{path}: it holds {'estimates' if measured else 'measurements'}; swap the two files")
    return {key: record for key, record in records.items() if passed(record)}


def compare(options: argparse.Namespace) -> int:
    pairs = clear_pairs(speedups_in(options.measured, True), speedups_in(options.estimated, False))
    if not pairs:
        sys.exit(f"no two versions differ by {CLEAR_DIFFERENCE}x on the GPU")
    # A tie picks nothing, so it is a miss.
    misses = [pair for pair in pairs if pair.estimated <= 1]
    if misses:
        print_table(
            ["Kernel", "Faster on the GPU", "Slower", "Measured", "Estimate"],
            [[p.kernel, p.faster, p.slower, f"{p.measured:.2f}x", f"{p.estimated:.2f}x"] for p in misses],
        )
    hits = len(pairs) - len(misses)
    print(
        f"The estimate picks the faster in {hits} of {len(pairs)} pairs ({hits / len(pairs):.0%}) that "
        f"differ by {CLEAR_DIFFERENCE}x or more, from {len({pair.kernel for pair in pairs})} kernels."
    )
    return 0


def record_speedups(options: argparse.Namespace) -> int:
    applications = [Application(name, small=False) for name in options.only]
    with open_driver(options, options.device) as driver:
        records = driver.check_variants(applications)
    print_table(["Variant", "Result"], [[key, reason_of(records[key])] for key in sorted(records)])
    return 0 if all(map(passed, records.values())) else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(required=True, metavar="STEP")
    for name, device in [("measure", "cuda"), ("estimate", "emulator")]:
        step = steps.add_parser(name, help=f"record each variant's speedup on the {device} device")
        add_options(step)
        step.set_defaults(action=record_speedups, device=device)
    step = steps.add_parser("compare", help="compare the results of the other two steps")
    step.add_argument("measured", type=Path)
    step.add_argument("estimated", type=Path)
    step.set_defaults(action=compare)
    options = parser.parse_args()
    return int(options.action(options))


if __name__ == "__main__":
    sys.exit(main())
