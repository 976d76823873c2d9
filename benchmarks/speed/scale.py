"""Time, peak memory and disk of a tournament of about 10,000 negotiations, and of one ten times as large."""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.harness import COMMAND, negobus

AGENTS = ["--agent=boulware", "--agent=linear", "--agent=conceder"]
SCENARIOS = 24
STEPS = 20


def resident(process):
    with contextlib.suppress(psutil.Error):
        return sum(member.memory_info().rss for member in [process, *process.children()])
    return 0


def measure(scenarios, repeats, out):
    options = ["--scenario", scenarios, f"--steps={STEPS}", f"--repeats={repeats}", "--seed=1", "--out", out]
    began, peak = time.perf_counter(), 0
    with psutil.Popen([*COMMAND, "tournament", *AGENTS, *options], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident(process))
            time.sleep(0.2)
    seconds, count = time.perf_counter() - began, 12 * SCENARIOS * repeats
    if process.returncode:
        sys.exit("the tournament failed")
    disk = (out / "run.sqlite").stat().st_size / count
    print(
        f"{count:,} negotiations: {seconds:.1f} s, {seconds / count * 1000:.2f} ms and {disk:,.0f} bytes each, "
        f"peak memory of all processes {peak / 2**20:.0f} MiB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        negobus("scenario", "generate", "anl2024", f"--count={SCENARIOS}", "--seed=1", "--out", folder / "s")
        for repeats in (35, 350):
            measure(folder / "s", repeats, folder / str(repeats))
