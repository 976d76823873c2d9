"""A round robin of nine of ANL 2026's finalists through the bridge, beside NegMAS's own on the same cores.

Each side is a whole command, imports included, and scores the opponent models. They take turns, since a machine's
speed drifts. It needs `make peers`.
"""

import argparse
import os
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks import negmas_tournament
from benchmarks.league_scenarios import small_anl2026
from benchmarks.measuring import seconds_of
from benchmarks.peers import FINALISTS_2026, entrants
from benchmarks.speed.tournament import STEPS, report, rows_in
from negobus.scenarios.writing import save_scenario

PEERS = {"NegMAS with its own pool": True, "NegMAS with the scenarios split": False}
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
"""Both sides keep their bytecode, as an installed package does."""


def ours(scenarios, out):
    agents = (f"--agent={entrant}" for entrant in entrants(FINALISTS_2026))
    terms = "--rules=anl2026", f"--steps={STEPS}", "--seed=1", f"--scenario={scenarios}"
    seconds, rows = seconds_of("tournament", *agents, *terms, f"--out={out}", env=ENV), rows_in(out)
    faults = sum(row.fault is not None for row in rows)
    report(f"negobus, {len(rows)} negotiations, {faults} faults", sum(row.steps for row in rows), seconds)
    return seconds


def theirs(scenarios, name):
    played = negmas_tournament.play_as_command(
        list(FINALISTS_2026.values()), scenarios, STEPS, PEERS[name], ENV
    )
    report(f"{name}, {played.negotiations} negotiations", played.steps, played.seconds)
    return played.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenarios", type=int, default=4)
    parser.add_argument("--outcomes", type=int, default=1000, help="skip larger scenarios")
    parser.add_argument("--rounds", type=int, default=3)
    options, times = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        scenarios = Path(scratch, "scenarios")
        for scenario in small_anl2026(options.scenarios, 1, options.outcomes):
            save_scenario(scenario, scenarios / scenario.name, "negmas")
        for number in range(options.rounds):
            times["negobus"].append(ours(scenarios, Path(scratch, f"run-{number}")))
            for name in PEERS:
                times[name].append(theirs(scenarios, name))
    for name, seconds in times.items():
        print(
            f"{name}: a median of {statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"
        )
    share = statistics.median(times["negobus"]) / min(statistics.median(times[name]) for name in PEERS)
    print(f"negobus takes {share:.2f} of the quicker one's time (target: 0.9 or less)")


if __name__ == "__main__":
    main()
