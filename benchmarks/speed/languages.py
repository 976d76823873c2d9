"""One negotiation between two agents of one language, on Mosquitto: the time from its first turn to its end.

Run `make foreign` first. Every agent concedes by the clock with the same exponent, so the negotiations are
about equally long. The target is that JavaScript takes at most twice as long as Python.
"""

import argparse
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import COMMAND
from negobus_services.runs.store import Store

FOLDER = Path(__file__).parents[2] / "agents"
AGENTS = {
    "Python": "boulware",
    "JavaScript": "exec:" + shlex.join(["node", str(FOLDER / "javascript/agent.js")]),
    "Java": "exec:" + shlex.join(["java", "-jar", str(FOLDER / "java/agent.jar")]),
}
TARGET = 2.0


def play(agent: str, steps: int) -> tuple[float, int]:
    """The seconds and the moves of one negotiation."""
    entrant = agent + '{"e": 0.2}'
    terms = ["--scenario", "job_offer", "--steps", str(steps), "--seed", "1", "--broker", "mosquitto"]
    with tempfile.TemporaryDirectory() as out:
        command = [*COMMAND, "play", entrant, entrant, *terms]
        subprocess.run([*command, "--out", out, "--json"], check=True, stdout=subprocess.DEVNULL)
        with Store(Path(out)) as store:
            trace = store.trace(0)
    if trace.ending.fault is not None:
        sys.exit(f"{agent} faulted: {trace.ending.fault.reason}")
    return trace.ending.at, len(trace.events)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rounds = [
        {name: play(agent, options.steps) for name, agent in AGENTS.items()} for _ in range(options.rounds)
    ]
    seconds = {name: statistics.median(played[name][0] for played in rounds) for name in AGENTS}
    print(f"Medians of {options.rounds} rounds, with a limit of {options.steps:,} steps")
    for name, took in seconds.items():
        moves = rounds[0][name][1]
        print(
            f"{name:<11}{took:6.3f} s for {moves:,} moves, {took / moves * 1000:.2f} ms each, "
            f"{took / seconds['Python']:.2f} times Python's"
        )
    met = seconds["JavaScript"] <= TARGET * seconds["Python"]
    print(f"JavaScript within {TARGET:g} times Python's: {'met' if met else 'missed'}")


if __name__ == "__main__":
    main()
