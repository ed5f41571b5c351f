#!/usr/bin/env python3
"""Tunes the JIT library's two examples, and times them beside PyTorch on an NVIDIA GPU.

jit.py tune     searches each shape, and keeps every trial in WORK
jit.py compare  checks and times the winners beside PyTorch
jit.py shapes   says what one shape's best configuration loses on the others, and what was compiled
"""

import argparse
import ctypes
import hashlib
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
COLUMNS = 4096
# Batch and length, and rows.
ATTENTION = [(8, 1024), (1, 512), (4, 4096), (64, 1024), (1, 128), (16, 200)]
RMSNORM = [512, 8192, 65536]
SHAPES = {
    "attention": [f"batch={batch},length={length}" for batch, length in ATTENTION],
    "rmsnorm": [f"rows={rows},columns={COLUMNS},epsilon=1e-6" for rows in RMSNORM],
}
CALLS_IN_GRAPH = 10
REPLAYS = 15
# Of the largest value in a row.
TOLERANCE = 4e-3


def source_of(name: str) -> Path:
    return ROOT / "examples" / "jit" / f"{name}.cu"


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for cells in [head, ["---"] + ["--:"] * (len(head) - 1), *rows]:
        print("| " + " | ".join(cells) + " |")
    print(flush=True)


def search(options: argparse.Namespace, source: Path, wanted: list[str]) -> list[Any]:
    """The trials of each shape. They are kept, so that a second call needs no GPU."""
    results = []
    for index, shape in enumerate(wanted):
        trials = options.work / f"{source.stem}-{index}.json"
        if not trials.exists():
            command = [options.build / "bin" / "kernhone", "tune", source, "--shape", shape]
            command += ["--cache", options.work / source.stem, "--configurations", options.configurations]
            trials.write_bytes(subprocess.check_output([*command, "--json"]))
        results.append(json.loads(trials.read_text())[0])
    return results


def search_winners(options: argparse.Namespace, name: str) -> tuple[list[Any], list[Any]]:
    """Each shape's own search, and one that is held to the default and the winners of all shapes."""
    results = search(options, source_of(name), SHAPES[name])
    configs = [results[0]["trials"][0]["config"], *(result["config"] for result in results)]
    allowed = " || ".join(" && ".join(f"{key} == {value}" for key, value in each.items()) for each in configs)
    winners = options.work / f"{name}_winners.cu"
    winners.write_text(f"{source_of(name).read_text()}#pragma kernhone require {allowed}\n")
    return results, search(options, winners, SHAPES[name])


def tune(options: argparse.Namespace) -> None:
    for name in options.only:
        search_winners(options, name)


def microseconds(torch: Any, contenders: list[Callable[[], object]]) -> list[float]:
    """Each is replayed from a graph, so that no time of the host's counts. They take turns."""
    graphs = []
    for contender in contenders:
        contender()
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1]):
            for _ in range(CALLS_IN_GRAPH):
                contender()
    times: list[list[float]] = [[] for _ in graphs]
    for _ in range(REPLAYS):
        for graph, samples in zip(graphs, times, strict=True):
            began, ended = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            # The first replay keeps the GPU busy while the host queues the second.
            graph.replay()
            began.record()
            graph.replay()
            ended.record()
            ended.synchronize()
            samples.append(1e3 * began.elapsed_time(ended) / CALLS_IN_GRAPH)
    return [statistics.median(samples) for samples in times]


def launcher(torch: Any, options: argparse.Namespace, name: str) -> Callable[..., None]:
    bridge = ctypes.CDLL(options.build / "lib" / "libjit_bridge.so")
    bridge.load.restype = ctypes.c_void_p
    function = getattr(bridge, name)
    function.restype = ctypes.c_bool
    kernel = ctypes.c_void_p(bridge.load(bytes(source_of(name)), bytes(options.work / name)))

    def launch(*arguments: Any) -> None:
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        values = [each if isinstance(each, int) else ctypes.c_void_p(each.data_ptr()) for each in arguments]
        if not function(kernel, stream, *values):
            raise SystemExit(f"{name} has not been tuned for {values[:2]}; run `jit.py tune` first")

    return launch


def error_text(found: Any, expected: Any) -> str:
    error = ((found.double() - expected).abs().amax(-1) / expected.abs().amax(-1)).max().item()
    return f"{error:.1e}" + ("" if error <= TOLERANCE else ", WRONG")


def time_attention(
    torch: Any, launch: Callable[..., None], batch: int, length: int
) -> tuple[list[float], list[str]]:
    q, k, v = (
        torch.randn(batch, heads, length, 128, dtype=torch.half, device="cuda") for heads in (32, 8, 8)
    )
    out = torch.empty_like(q)
    attend, backends = torch.nn.functional.scaled_dot_product_attention, torch.nn.attention.SDPBackend

    def theirs(backend: Any) -> Any:
        with torch.nn.attention.sdpa_kernel(backend):
            return attend(q, k, v, is_causal=True, enable_gqa=True)

    times = microseconds(
        torch,
        [
            lambda: launch(batch, length, q, k, v, out),
            lambda: theirs(backends.FLASH_ATTENTION),
            lambda: theirs(backends.CUDNN_ATTENTION),
        ],
    )
    # Scores this far apart also make a running maximum rise.
    q *= 6
    launch(batch, length, q, k, v, out)
    # The last four query heads of the last sequence, which share one key-value head.
    exact = attend(
        *(each[-1:, -heads:].double() for each, heads in ((q, 4), (k, 1), (v, 1))),
        is_causal=True,
        enable_gqa=True,
    )
    return times, [error_text(each[-1:, -4:], exact) for each in (out, theirs(backends.FLASH_ATTENTION))]


def time_rmsnorm(torch: Any, launch: Callable[..., None], rows: int) -> tuple[list[float], list[str]]:
    x, weight = (torch.randn(shape, dtype=torch.half, device="cuda") for shape in ((rows, COLUMNS), COLUMNS))
    y, copy = torch.empty_like(x), torch.empty_like(x)

    def theirs(values: Any) -> Any:
        return torch.nn.functional.rms_norm(values, (COLUMNS,), weight.to(values.dtype), 1e-6)

    # In a graph, a large `copy_` goes to the copy engine, which is slower than a kernel.
    copies = [lambda: copy.copy_(x), lambda: torch.neg(x, out=copy)]
    times = microseconds(torch, [lambda: launch(rows, COLUMNS, x, weight, y), lambda: theirs(x), *copies])
    return [*times[:2], min(times[2:])], [error_text(each, theirs(x.double())) for each in (y, theirs(x))]


def print_comparison(
    first: str, rivals: list[str], results: dict[str, tuple[list[float], list[str]]]
) -> None:
    head = [
        first,
        "kernhone, µs",
        *(f"{rival}, µs" for rival in rivals),
        *(f"Against {rival}" for rival in rivals),
    ]
    rows = [
        [
            shape,
            *(f"{time:,.1f}" for time in times),
            *(f"{time / times[0]:.2f}x" for time in times[1:]),
            *errors,
        ]
        for shape, (times, errors) in results.items()
    ]
    means = [statistics.geometric_mean(times[i] / times[0] for times, _ in results.values()) for i in (1, 2)]
    rows.append(["Geometric mean", "", "", "", *(f"{mean:.2f}x" for mean in means), "", ""])
    print_table([*head, "Error", f"{rivals[0]}'s error"], rows)


def compare(options: argparse.Namespace) -> None:
    import torch  # type: ignore[import-not-found]
    import torch.nn.attention  # type: ignore[import-not-found]

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    if "rmsnorm" in options.only:
        launch = launcher(torch, options, "rmsnorm")
        print_comparison(
            "Rows",
            ["PyTorch", "a copy"],
            {f"{rows:,}": time_rmsnorm(torch, launch, rows) for rows in RMSNORM},
        )
    if "attention" in options.only:
        launch = launcher(torch, options, "attention")
        results = {f"{b}, {n}": time_attention(torch, launch, b, n) for b, n in sorted(ATTENTION)}
        print_comparison("Batch, length", ["FlashAttention", "cuDNN"], results)


def listing_of(cached: Path) -> str:
    """Only the code: NVRTC also stores each tunable's value, so no two whole binaries are equal."""
    data = cached.read_bytes()
    with tempfile.NamedTemporaryFile() as image:
        image.write(data[data.index(b"\x7fELF") :])
        image.flush()
        return subprocess.check_output(["nvdisasm", "-c", image.name], text=True)


def shapes(options: argparse.Namespace) -> None:
    for name in options.only:
        results, crossed = search_winners(options, name)
        times = [
            {str(each["config"]): each["seconds"] for each in result["trials"] if each["outcome"] == "passed"}
            for result in crossed
        ]
        rows = []
        for result in results:
            best = str(result["config"])
            losses = [
                f"{other[best] / min(other.values()):.2f}x" if best in other else "unfit" for other in times
            ]
            right = sum(each["outcome"] == "passed" for each in result["trials"])
            rows.append([result["shape"], *losses, str(len(result["trials"])), str(right)])
        print_table(["The best for", *(result["shape"] for result in results), "Tried", "Right"], rows)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            listings = list(pool.map(listing_of, (options.work / name / "code").glob("*/*")))
        sets = [set(re.findall(r"\*/\s+(?:@\S+ )?([A-Z][\w.]*)", text)) for text in listings]
        print(f"{len(listings)} compiled configurations have {len(set(listings))} distinct listings")
        print(f"and {len(set().union(*sets))} distinct instructions,")
        print(f"from {min(map(len, sets))} to {max(map(len, sets))} each.\n")


def main() -> None:
    actions = {"tune": tune, "compare": compare, "shapes": shapes}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=actions)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "jit-bench")
    parser.add_argument("--configurations", default="64", help="for each shape")
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=list(SHAPES))
    options = parser.parse_args()
    sources = b"".join(source_of(name).read_bytes() for name in SHAPES)
    options.work /= f"{hashlib.sha256(sources).hexdigest()[:12]}-{options.configurations}"
    options.work.mkdir(parents=True, exist_ok=True)
    actions[options.action](options)


if __name__ == "__main__":
    main()
