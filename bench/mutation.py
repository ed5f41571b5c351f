#!/usr/bin/env python3
"""Plants faults in correct variants, and counts those that `kernhone check` lets through.

It fails if a correct variant is rejected, or if a mutant survives that equivalent_mutants.json does not list.
"""

import argparse
import itertools
import json
import sys
from functools import partial

from driver import (
    BENCH,
    Application,
    Driver,
    Record,
    add_device_option,
    add_options,
    open_driver,
    passed,
    print_table,
    reason_of,
)
from faults import FAULTS, Mutant, shuffled_mutants


def compiles(record: Record) -> bool:
    return not record.get("reason", "").startswith(("compile error", "malformed"))


def judge_mutants(driver: Driver, mutants: list[Mutant], count: int) -> dict[Mutant, Record]:
    """The results of the first `count` mutants that compile."""
    waiting = iter(mutants)
    judged: dict[Mutant, Record] = {}
    while batch := list(itertools.islice(waiting, count - len(judged))):
        records = driver.run({each.key: partial(driver.check, each.application, each.text) for each in batch})
        judged |= {each: records[each.key] for each in batch if each.key in records}
        judged = {mutant: record for mutant, record in judged.items() if compiles(record)}
        if len(records) < len(batch):
            break
    return judged


def fate_of(mutant: Mutant, record: Record, equivalents: dict[str, str]) -> str:
    if "error" in record:
        return "no verdict"
    if not passed(record):
        return "rejected"
    return "equivalent" if mutant.key in equivalents else "survived"


def report(judged: dict[Mutant, Record]) -> bool:
    """Prints the mutants' fates, and returns whether each was rejected or is known to be equivalent."""
    equivalents = json.loads((BENCH / "equivalent_mutants.json").read_text())["mutants"]
    fates = {mutant: fate_of(mutant, record, equivalents) for mutant, record in judged.items()}
    columns = ["rejected", "equivalent", "survived", "no verdict"]
    rows = []
    for kind in [*FAULTS, "all"]:
        of_kind = [fate for mutant, fate in fates.items() if kind in (mutant.kind, "all")]
        rows.append([kind, len(of_kind), *map(of_kind.count, columns)])
    print_table(["Fault", "Planted", *map(str.capitalize, columns)], rows)
    variants = {mutant.variant for mutant in judged}
    kernels = {mutant.application for mutant in judged}
    print(f"The faults are in {len(variants)} variants of {len(kernels)} kernels.")
    unexplained = [mutant for mutant, fate in fates.items() if fate in ("survived", "no verdict")]
    for mutant in unexplained:
        print(f"- {fates[mutant]}: {mutant.key}")
    return not unexplained


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    add_device_option(parser)
    parser.add_argument("--count", type=int, default=240, metavar="N", help="mutants that compile")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    applications = [Application(name, small=True) for name in options.only]
    with open_driver(options, options.device) as driver:
        correct = driver.check_variants(applications)
        # The mutants of a variant that is rejected would be rejected for nothing.
        accepted = {key for key, record in correct.items() if passed(record)}
        mutants = [each for each in shuffled_mutants(applications, options.seed) if each.variant in accepted]
        judged = judge_mutants(driver, mutants, options.count)
    explained = report(judged)
    print(f"Of {len(correct)} correct variants, {len(accepted)} are accepted.")
    for key in sorted(correct.keys() - accepted):
        print(f"- {key}: {reason_of(correct[key])}")
    return 0 if explained and len(accepted) == len(correct) and len(judged) == options.count else 1


if __name__ == "__main__":
    sys.exit(main())
