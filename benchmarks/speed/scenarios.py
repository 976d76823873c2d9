"""Loading and analysing scenarios: speed beside NegMAS, peak memory, and growth with size.

    python -m benchmarks.speed.scenarios GENIUS

GENIUS is a folder with Genius's Energy of 2011 and its AMPO vs City somewhere below it. Both tools start from
the files, and find the front, the Nash, Kalai and maximum-welfare points, and the opposition. Imports are not
timed, and each is warmed up on a small scenario.
"""

import math
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.ava_scenarios import folder_with
from negobus import Domain, Front, Utility, load_scenario
from negobus.scenarios.generators import additive
from negobus.scenarios.writing import save_scenario

SPEEDUP_TARGET = 20
MEMORY_TARGET = 500
GROWTH_TARGET = 1.25
"""The largest exponent of time against size that counts as about linear."""

REPEATS = 5
ENERGY = ("energy_domain.xml", "energy_consumer.xml", "energy_distributor.xml")
AMPO = ("ampo_vs_city_template.xml", "ampo_vs_city_ampo_space.xml", "ampo_vs_city_city_space.xml")


def analyse(folder: Path, sort: bool = False) -> int:
    """Gives the size of the front. With `sort`, both sides' outcomes are also ranked, as agents need them."""
    scenario = load_scenario(folder)
    domain = Domain(scenario.issues)
    utilities = [Utility(domain, profile.utility) for profile in scenario.profiles]
    front, floor = Front(*utilities), [profile.reservation or 0.0 for profile in scenario.profiles]
    _ = front.nash(floor), front.kalai(floor), front.max_welfare(), front.opposition()
    for utility in utilities if sort else ():
        utility.at_least(0.5)
    return len(front)


def analyse_in_negmas(folder: Path) -> int:
    from negmas.inout import Scenario
    from negmas.preferences import ops

    scenario = Scenario.from_genius_folder(folder, ignore_discount=True)
    ufuns, space = scenario.ufuns, scenario.outcome_space
    front, _ = ops.pareto_frontier(ufuns, list(space.enumerate()))
    ranges = [ufun.minmax() for ufun in ufuns]
    for points in (ops.nash_points, ops.kalai_points, ops.max_welfare_points):
        points(ufuns, front, ranges=ranges)
    # Its own opposition_level goes through every outcome again, which the front makes needless.
    min(math.dist(point, [best for _, best in ranges]) for point in front)
    return len(front)


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        began = perf_counter()
        work()
        times.append(perf_counter() - began)
    return median(times)


def peak_megabytes(folder: Path) -> float:
    """The whole process's. `getrusage` would count its parent's peak too."""
    analyse(folder, sort=True)
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def drawn(scratch: Path, issues: int, values: int, format: str = "toml") -> Path:
    folder = scratch / f"{format}_{issues}_{values}"
    save_scenario(next(additive(1, 0, issues, values)), folder, format)
    return folder


def speed(energy: Path, small: Path) -> bool:
    analyse(small)
    analyse_in_negmas(small)
    theirs = seconds(partial(analyse_in_negmas, energy), 1)
    ours, with_sort = (seconds(partial(analyse, energy, sort)) for sort in (False, True))
    print(
        f"energy_large: NegMAS {theirs:.2f} s, negobus {ours * 1e3:.1f} ms: {theirs / ours:,.0f} times faster"
    )
    print(
        f"  also sorting both sides' outcomes: {with_sort * 1e3:.0f} ms, {theirs / with_sort:,.0f} times faster"
    )
    return theirs / ours >= SPEEDUP_TARGET


def memory(ampo: Path) -> bool:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        peak = fresh.submit(peak_megabytes, ampo).result()
    print(f"ampo_vs_city, analysed and sorted for both sides: peak of {peak:.0f} MB")
    return peak < MEMORY_TARGET


def growth(scratch: Path) -> bool:
    """More values make a longer file, and more issues multiply the outcomes of a short one."""
    series = [
        (f"one issue, {kind}", kind, [(1, 4_000), (1, 40_000)]) for kind in ("toml", "genius", "negmas")
    ]
    series.append(("five and six issues, toml", "toml", [(5, 10), (6, 10)]))
    exponents = []
    for label, format, shapes in series:
        small, large = (
            seconds(partial(analyse, drawn(scratch, *shape, format), True), 3) for shape in shapes
        )
        exponents.append(math.log10(large / small))
        sizes = " to ".join(f"{values**issues:,}" for issues, values in shapes)
        print(
            f"{label}, {sizes} outcomes: {small * 1e3:,.0f} to {large * 1e3:,.0f} ms, {large / small:.1f} times"
        )
    return max(exponents) <= GROWTH_TARGET


def main(genius: Path) -> None:
    energy, ampo = folder_with(genius, ENERGY), folder_with(genius, AMPO)
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as scratch:
        met = {
            "linear growth": growth(Path(scratch)),
            f"under {MEMORY_TARGET} MB": memory(ampo),
            f"{SPEEDUP_TARGET} times NegMAS": speed(energy, drawn(Path(scratch), 3, 4, "genius")),
        }
    print("Targets: " + "; ".join(f"{target}: {'met' if ok else 'MISSED'}" for target, ok in met.items()))
    sys.exit(int(not all(met.values())))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
