"""How long closer thinks, as its host reports it to the referee in a real run: python -m benchmarks.speed.closer"""

import sys

import numpy as np

from benchmarks.thinking import thinking_times
from negobus import run
from negobus.scenarios.generators import anl2024

TARGET = 0.001


def main() -> None:
    met, scenarios = True, list(anl2024(8, 1))
    for steps in (10, 100):
        terms = {"rules": "anl2024", "steps": steps, "seed": 1, "progress": False}
        played = run.tournament(["closer", "boulware", "micro"], scenarios, focus="closer", **terms)
        middle, high = np.percentile(thinking_times(played, "closer"), [50, 99])
        print(f"{steps} steps: median turn {middle * 1e3:.3f} ms, 99th percentile {high * 1e3:.2f} ms")
        met &= middle < TARGET
    print(f"Target, {TARGET * 1e3:g} ms: {'met' if met else 'MISSED'}")
    sys.exit(int(not met))


if __name__ == "__main__":
    main()
