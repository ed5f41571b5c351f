#!/usr/bin/env python3
"""Prints what the model added to the rewrites in runs of `kernhone optimize`."""

import argparse
import json
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from driver import Record, print_table


@dataclass(frozen=True)
class Gain:
    """One run. `before` and `after` are of all its kernel time, from the times in the MEPs."""

    project: str
    before: float
    after: float
    in_application: float | None
    calls: int
    won: int


def best_attempt(kernel: Record, last_round: float) -> float:
    if kernel["status"] != "improved":
        return 1.0
    speedups: list[float] = [each["speedup"] for each in kernel["attempts"] if each["round"] <= last_round]
    return max([1.0, *speedups])


def before_the_model(kernel: Record) -> float:
    return best_attempt(kernel, 0)


def after_the_model(kernel: Record) -> float:
    # A variant that led the search but gave no patch added nothing.
    return best_attempt(kernel, float("inf") if kernel["origin"] == "model" else 0)


def overall(kernels: list[Record], speedup: Callable[[Record], float]) -> float:
    saved: float = sum(kernel["share"] * (1 - 1 / speedup(kernel)) for kernel in kernels)
    return 1 / (1 - saved)


def gain_of(run: Path) -> Gain:
    result = json.loads((run / "result.json").read_text())
    if not result["finished"]:
        sys.exit(f"{run}: the run has not finished\n  go on with `kernhone resume`")
    kernels = result["kernels"]
    return Gain(
        project=run.resolve().parent.name,
        before=overall(kernels, before_the_model),
        after=overall(kernels, after_the_model),
        in_application=result["application"]["kernel_speedup"],
        calls=result["model"]["calls"],
        won=sum(kernel["origin"] == "model" for kernel in kernels),
    )


def row_of(gain: Gain) -> list[object]:
    in_application = "" if gain.in_application is None else f"{gain.in_application:,.2f}x"
    speedups = [f"{speedup:,.2f}x" for speedup in (gain.before, gain.after, gain.after / gain.before)]
    return [gain.project, *speedups, in_application, gain.calls, gain.won]


def summary_of(gains: list[Gain]) -> Gain:
    return Gain(
        project=f"Geometric mean or total of {len(gains)}",
        before=statistics.geometric_mean(gain.before for gain in gains),
        after=statistics.geometric_mean(gain.after for gain in gains),
        in_application=statistics.geometric_mean(gain.in_application or 1 for gain in gains),
        calls=sum(gain.calls for gain in gains),
        won=sum(gain.won for gain in gains),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a run folder, inside its project")
    try:
        gains = [gain_of(run) for run in parser.parse_args().runs]
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    print_table(
        [
            "Project",
            "Rewrites",
            "With the model",
            "Added",
            "In the application",
            "Calls",
            "Patches by the model",
        ],
        [row_of(gain) for gain in [*gains, summary_of(gains)]],
    )


if __name__ == "__main__":
    main()
