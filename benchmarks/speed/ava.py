"""How long both Avas think on Energy, and how long they take to prepare from 1,000 ranked outcomes.

    python -m benchmarks.speed.ava GENIUS

GENIUS is a folder with Genius's scenario folders somewhere below it. Turn
times are those that the agents' hosts report to the referee in a real run. Preparation is timed in a new
process, with the imports that it causes.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.ava_scenarios import DOMAINS, find
from benchmarks.thinking import thinking_times
from negobus import Scenario, run
from negobus.testing import Sparring
from negobus_agents.ava import Ava, AvaPaper

TURN_TARGET = 0.001
PREPARATION_TARGET = 2.0


def turn_times(agent: str, energy: Scenario) -> np.ndarray:
    settings = {"rules": "uncertain", "ranking": 10, "elicitation_cost": 0.001, "steps": 180, "seed": 1}
    played = run.tournament(
        [agent, "boulware", "micro"], energy, focus=agent, repeats=3, progress=False, **settings
    )
    return thinking_times(played, agent)


def preparation(agent: type, energy: Scenario) -> float:
    """From the ranking to the opening offer."""
    began = perf_counter()
    Sparring(agent, energy, seat=0, rules="uncertain", ranking=1_000)
    return perf_counter() - began


def main(genius: Path) -> None:
    energy = find(genius, "Energy", DOMAINS["Energy"])
    met = True
    for name, agent in (("ava", Ava), ("ava-paper", AvaPaper)):
        times = turn_times(name, energy)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds = fresh.submit(preparation, agent, energy).result()
        middle, high = np.percentile(times, [50, 99])
        print(
            f"{name}: median turn {middle * 1e3:.3f} ms, 99th percentile {high * 1e3:.2f} ms "
            f"({len(times):,} turns); prepares from 1,000 ranked outcomes in {seconds:.2f} s"
        )
        met &= name != "ava" or (middle < TURN_TARGET and seconds < PREPARATION_TARGET)
    print(
        f"Targets for ava, {TURN_TARGET * 1e3:g} ms and {PREPARATION_TARGET:g} s: {'met' if met else 'MISSED'}"
    )
    sys.exit(int(not met))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
