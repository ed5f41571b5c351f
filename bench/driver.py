"""What the benchmarks share: the applications, calls of kernhone, and results that are saved as they come."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
KERNELS = BENCH / "kernels"
PASSING_VERDICTS = ("faster", "slower", "inconclusive")

Record = dict[str, Any]


class KernhoneError(Exception):
    """A call that gave no result. A rejected variant is a result."""


@dataclass(frozen=True)
class Application:
    """A folder of bench/kernels, at one of its two sizes. Its only kernel has the folder's name."""

    name: str
    small: bool

    @property
    def label(self) -> str:
        return f"{self.name}.small" if self.small else self.name

    @property
    def source(self) -> Path:
        return KERNELS / self.name / "app.cu"

    @property
    def flags(self) -> list[str]:
        return ["-DSMALL"] if self.small else []

    def variants(self) -> dict[str, str]:
        """The text of each variant, by `KERNEL/VARIANT`."""
        paths = sorted((KERNELS / self.name / "variants").glob("*.cu"))
        return {f"{self.name}/{path.stem}": path.read_text() for path in paths}

    def copy_to(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.source, folder)
        shutil.copy(KERNELS / "harness.cuh", folder)
        hints = KERNELS / self.name / ("small.toml" if self.small else "kernhone.toml")
        if hints.exists():
            shutil.copy(hints, folder / "kernhone.toml")


def kernel_names() -> list[str]:
    return sorted(source.parent.name for source in KERNELS.glob("*/app.cu"))


def has_gpu() -> bool:
    return (
        shutil.which("nvidia-smi") is not None
        and subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).returncode == 0
    )


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--kernhone", default=str(BENCH.parent / "build/bin/kernhone"), metavar="PATH", help="the program")
    add("--jobs", type=int, default=1, metavar="N", help="calls of kernhone at once")
    add("--results", type=Path, metavar="FILE", help="raw results as JSON; what it holds is not run again")
    add("--seconds", type=float, default=float("inf"), help="start no call after this long")
    add("--work", type=Path, metavar="DIR", help="keep projects and MEPs here, and use the MEPs again")
    add("--only", nargs="+", choices=kernel_names(), default=kernel_names(), metavar="KERNEL")
    add("--target-gpu", default="h100", metavar="NAME", help="the GPU that the emulator estimates for")


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=["cuda", "emulator"], default="cuda" if has_gpu() else "emulator")


def load_records(path: Path) -> dict[str, Record]:
    records: dict[str, Record] = json.loads(path.read_text())
    return records


def passed(record: Record) -> bool:
    return record.get("verdict") in PASSING_VERDICTS


def reason_of(record: Record) -> str:
    """The first line of why a call failed, or of its verdict's reason."""
    return str(record.get("error", record.get("reason", ""))).partition("\n")[0]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |")
    print()


class Driver:
    """Calls kernhone on one device, and saves each result as it comes."""

    def __init__(self, options: argparse.Namespace, device: str, work: Path) -> None:
        program = shutil.which(options.kernhone)
        if program is None:
            sys.exit(f"{options.kernhone}: no such program\n  build kernhone, or name it with --kernhone")
        self.device = device
        self._program = Path(program).resolve()
        self._options = options
        self._work = work.resolve() / device
        self._deadline = time.monotonic() + options.seconds
        self._saving = threading.Lock()
        self._extracting: dict[Application, threading.Lock] = {}
        self._records = load_records(options.results) if options.results and options.results.exists() else {}

    def project(self, application: Application) -> Path:
        return self._work / application.label

    def call(self, application: Application, command: str, *words: str) -> subprocess.CompletedProcess[str]:
        device = ["--device", self.device, "--target-gpu", self._options.target_gpu]
        # No call learns from another's patterns or from the user's settings. XDG_CACHE_HOME stays shared,
        # as it holds the lock with which calls take turns on the GPU.
        with tempfile.TemporaryDirectory() as home:
            return subprocess.run(
                [str(self._program), command, *device, *words],
                cwd=self.project(application),
                env={**os.environ, "XDG_DATA_HOME": home, "XDG_CONFIG_HOME": home},
                capture_output=True,
                text=True,
                check=False,
            )

    def build_command(self, application: Application) -> str:
        arch = "native" if self.device == "cuda" else "sm_90"
        return " ".join(["nvcc", "-O3", f"-arch={arch}", *application.flags, "app.cu", "-o", "app"])

    def extract(self, application: Application) -> None:
        """Writes `mep` in the project, with captured inputs on a GPU and synthesised ones on the emulator."""
        done = self.project(application) / "extracted"
        with self._extracting.setdefault(application, threading.Lock()):
            if done.exists():
                return
            application.copy_to(self.project(application))
            if self.device == "cuda":
                inputs = ["--build", self.build_command(application), "--", "./app"]
            else:
                inputs = ["app.cu", *(f"--extra-arg={flag}" for flag in application.flags)]
            finished = self.call(application, "extract", "-k", application.name, "-o", "mep", *inputs)
            if finished.returncode != 0:
                raise failure(finished)
            done.touch()

    def check(self, application: Application, variant: str) -> Record:
        """What `kernhone check --json` says of a variant's text."""
        self.extract(application)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "variant.cu"
            path.write_text(variant)
            finished = self.call(application, "check", "mep", str(path), "--json")
        if not finished.stdout:
            raise failure(finished)
        record: Record = json.loads(finished.stdout.replace(str(path), path.name))
        return record

    def check_variants(self, applications: Iterable[Application]) -> dict[str, Record]:
        """Checks each variant. The applications take turns, so that few calls wait for an MEP."""
        tasks = [
            (place, key, partial(self.check, application, text))
            for application in applications
            for place, (key, text) in enumerate(application.variants().items())
        ]
        return self.run({key: task for _, key, task in sorted(tasks, key=lambda each: each[0])})

    def run(self, tasks: Mapping[str, Callable[[], Record]]) -> dict[str, Record]:
        """The result of each task that has one: saved earlier, or started before the deadline."""
        pending = [key for key in tasks if key not in self._records or "error" in self._records[key]]
        with ThreadPoolExecutor(self._options.jobs) as pool:
            list(pool.map(lambda key: self._run_one(key, tasks[key]), pending))
        records = {key: self._records[key] for key in tasks if key in self._records}
        if len(records) < len(tasks):
            print(f"Out of time, with {len(tasks) - len(records)} of {len(tasks)} calls not made.\n")
        return records

    def _run_one(self, key: str, task: Callable[[], Record]) -> None:
        began = time.monotonic()
        if began > self._deadline:
            return
        try:
            record = task()
        except KernhoneError as error:
            record = {"error": str(error)}
        record["seconds"] = round(time.monotonic() - began, 2)
        with self._saving:
            self._records[key] = record
            print(f"{key} ({record['seconds']} s): {reason_of(record)[:160]}", file=sys.stderr)
            if self._options.results:
                draft = self._options.results.with_suffix(".partial")
                draft.write_text(json.dumps(self._records, indent=1) + "\n")
                draft.replace(self._options.results)


def failure(finished: subprocess.CompletedProcess[str]) -> KernhoneError:
    last_lines = " / ".join(line.strip() for line in finished.stderr.splitlines()[-8:])
    return KernhoneError(f"exit status {finished.returncode}: {last_lines}")


@contextmanager
def open_driver(options: argparse.Namespace, device: str) -> Iterator[Driver]:
    with tempfile.TemporaryDirectory(prefix="kernhone-bench-") as scratch:
        yield Driver(options, device, options.work or Path(scratch))
