#!/usr/bin/env python3
"""Runs `kernhone optimize` on each application in bench/kernels, and prints the table."""

import argparse
import json
import shutil
import statistics
import sys
from functools import partial

from driver import (
    Application,
    Driver,
    Record,
    add_device_option,
    add_options,
    failure,
    open_driver,
    print_table,
    reason_of,
)


def optimize(driver: Driver, application: Application) -> Record:
    project = driver.project(application)
    application.copy_to(project)
    shutil.rmtree(project / "kernhone-run", ignore_errors=True)
    build = driver.build_command(application)
    finished = driver.call(
        application, "optimize", "--model", "none", "--build", build, "--check", "./app", "--", "./app"
    )
    if finished.returncode != 0:
        raise failure(finished)
    result = json.loads((project / "kernhone-run/result.json").read_text())
    return {**result["kernels"][0], "device": result["device"], "application": result["application"]}


def times(speedup: float | None) -> str:
    return "" if speedup is None else f"{speedup:.2f}x"


def row_of(name: str, record: Record) -> list[object]:
    if "error" in record:
        return [name, "failed", "", "", "", record["seconds"], reason_of(record)]
    return [
        name,
        record["status"],
        times(record["speedup"]),
        times(record["application_speedup"]),
        "yes" if record["application"]["verified"] else "no",
        round(record["seconds"]),
        reason_of(record),
    ]


def print_summary(records: list[Record]) -> None:
    device = records[0]["device"]
    # A kernel with no patch counts as 1.
    alone = statistics.geometric_mean(record["speedup"] for record in records)
    mean = f"Geometric mean of {len(records)}: {times(alone)}"
    if device["measured"]:
        in_place = statistics.geometric_mean(record["application_speedup"] or 1 for record in records)
        print(f"{mean} alone and {times(in_place)} in the application, measured on {device['name']}.")
    else:
        print(f"{mean}. All speedups are estimates ({device['name']}).")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    add_device_option(parser)
    parser.add_argument("--small", action="store_true", help="build the applications with -DSMALL")
    options = parser.parse_args()
    applications = [Application(name, options.small) for name in options.only]
    with open_driver(options, options.device) as driver:
        records = driver.run({each.label: partial(optimize, driver, each) for each in applications})
    print_table(
        ["Kernel", "Status", "Alone", "In the application", "Verified", "Seconds", "Change"],
        [row_of(name, record) for name, record in records.items()],
    )
    finished = [record for record in records.values() if "error" not in record]
    if finished:
        print_summary(finished)
    return 0 if len(finished) == len(applications) else 1


if __name__ == "__main__":
    sys.exit(main())
