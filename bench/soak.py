#!/usr/bin/env python3
"""Takes one run through many trials on the emulator, and watches its memory, processes and files.

A script plays the model. Half way, the report is drawn, and at the end it is opened in headless Chromium.
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONFIGURATIONS = 100
FENCE = 3 * r"\`"
PROGRAM = """__global__ void total(int n, const unsigned* seeds, unsigned* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned seed = seeds[i], sum = 0, k = 512;
  while (k--) sum += (seed ^ k) & 511;
  out[i] = sum + seed;
}
int main() {
  unsigned *seeds, *out;
  cudaMalloc(&seeds, 128 * sizeof(unsigned));
  cudaMalloc(&out, 128 * sizeof(unsigned));
  total<<<2, 64>>>(128, seeds, out);
}
"""
# Each reply is new code. Of its configurations, one is wrong, one faults and one does not compile.
REPLY = f"""cat > /dev/null
cat <<END
Strategy: use the closed form, take $$
{FENCE}cuda
#pragma kernhone tune BLOCK = {", ".join(str(32 + i) for i in range(CONFIGURATIONS))}
#pragma kernhone when grid.x * block.x >= n
#pragma kernhone launch closed_$$<<<ceil_div(n, BLOCK), BLOCK>>>(n, seeds, out)
__global__ void closed_$$(int n, const unsigned* seeds, unsigned* out) {{
  static_assert(BLOCK != 70);
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) out[BLOCK == 60 ? i + (1 << 28) : i] = seeds[i] + 130816 + (BLOCK == 50);
}}
{FENCE}
END
"""
# The time from the start of loading until the page has been laid out.
STOPWATCH = """<pre></pre><script>
const began = performance.now(), frame = document.createElement("iframe");
frame.width = 1200, frame.height = 900, frame.src = "half.html";
frame.onload = () => document.querySelector("pre").textContent =
    `${frame.contentDocument.body.offsetHeight} took ${performance.now() - began} ms`;
document.body.append(frame);
</script>"""


def processes_of(mark: str) -> dict[int, float]:
    """The resident MiB of each process that has this in its environment, or whose parent has."""
    parents, sizes, found = {}, {}, set()
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            fields = (folder / "stat").read_text().rsplit(")", 1)[1].split()
            if mark.encode() in (folder / "environ").read_bytes():
                found.add(int(folder.name))
        except OSError:
            continue
        parents[int(folder.name)] = int(fields[1])
        sizes[int(folder.name)] = int(fields[21]) * os.sysconf("SC_PAGESIZE") / 2**20
    return {pid: size for pid, size in sizes.items() if pid in found or parents[pid] in found}


def trials_in(report: Path) -> int:
    return sum(int(count) for count in re.findall(r"round \d+, (\d+) trials?\)", report.read_text()))


def opening_time(folder: Path) -> float:
    (folder / "stopwatch.html").write_text(STOPWATCH)
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    browser += [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    browser += [f"--user-data-dir={folder / 'browser'}", "--dump-dom", str(folder / "stopwatch.html")]
    page = subprocess.run(browser, capture_output=True, text=True, check=True).stdout
    return float(re.findall(r"\d took ([\d.]+) ms", page)[0]) / 1e3


def soak(kernhone: Path, trials: int, folder: Path) -> None:
    project, temporary = folder / "project", folder / "temporary"
    for each in (project, temporary):
        each.mkdir()
    (project / "sum.cu").write_text(PROGRAM)
    (folder / "model").write_text(REPLY)
    environment = os.environ | {"TMPDIR": str(temporary)}
    environment |= {f"XDG_{name}_HOME": str(folder / name) for name in ("CACHE", "CONFIG", "DATA")}
    command = [
        str(kernhone),
        "optimize",
        "--device=emulator",
        "--rounds=2",
        f"--configurations={CONFIGURATIONS}",
    ]
    command += [
        f"--candidates={trials // CONFIGURATIONS // 2}",
        f"--model=command:sh {shlex.quote(str(folder / 'model'))}",
    ]
    report, half = project / "kernhone-run" / "report.html", folder / "half.html"
    began = time.monotonic()
    print("| Trials | Driver, MiB | Largest other process, MiB | Processes | Descriptors | Temporary files |")
    print("|--:|--:|--:|--:|--:|--:|")
    with (folder / "log").open("w") as log:
        job = subprocess.Popen(command, cwd=project, env=environment, stdout=log, stderr=log)
        shown = 0
        while job.poll() is None:
            time.sleep(5)
            tuned = (folder / "log").read_text().count("model `") * CONFIGURATIONS
            sizes = processes_of(str(temporary))
            if tuned < shown + trials // 10 or job.pid not in sizes:
                continue
            shown += trials // 10
            ours = [
                size
                for pid, size in sizes.items()
                if pid != job.pid and Path(f"/proc/{pid}/exe").resolve() == kernhone
            ]
            descriptors = len(list(Path(f"/proc/{job.pid}/fd").iterdir()))
            files = sum(len(names) + len(folders) for _, folders, names in os.walk(temporary))
            memory = f"{sizes[job.pid]:.0f} | {max(ours, default=0):.0f}"
            print(f"| {tuned:,} | {memory} | {len(sizes)} | {descriptors} | {files} |", flush=True)
            if not half.exists() and 2 * tuned >= trials:
                subprocess.run([kernhone, "report"], cwd=project, check=True, capture_output=True)
                half.write_bytes(report.read_bytes())
    if job.returncode != 0:
        sys.exit((folder / "log").read_text())
    print(f"\n{trials_in(report):,} trials took {(time.monotonic() - began) / 60:.1f} min.")
    left = len(processes_of(str(temporary)))
    print(f"Left: {left} processes, {len(list(temporary.iterdir()))} temporary files.")
    print("The run's folder holds", ", ".join(sorted(each.name for each in report.parent.iterdir())))
    seconds = statistics.median(opening_time(folder) for _ in range(5))
    megabytes = half.stat().st_size / 1e6
    print(f"A report of {trials_in(half):,} trials has {megabytes:.1f} MB, and opens in {seconds:.2f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernhone", type=Path, default=Path(__file__).parent.parent / "build/bin/kernhone")
    parser.add_argument("--trials", type=int, default=10_000, help="a multiple of 1,000, up to 20,000")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        soak(options.kernhone.resolve(), options.trials, Path(folder))


if __name__ == "__main__":
    main()
