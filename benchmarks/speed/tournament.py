"""Steps a second in a tournament of three time-dependent agents, beside NegMAS's `cartesian_tournament`.

Ours is the whole command, with start-up, the broker and every trace stored. NegMAS's is the call alone, on one
core with no logs, and its rate is doubled to stand for two cores. It needs `make peers`.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.harness import negobus
from negobus.scenarios.generators import anl2024
from negobus.scenarios.writing import save_scenario
from negobus_services.runs.store import Store

SCENARIOS = 24
STEPS = 100
REPEATS = 12


def ours(folders, broker, out):
    agents = ["--agent=boulware", "--agent=linear", "--agent=conceder"]
    options = [f"--steps={STEPS}", f"--repeats={REPEATS}", "--seed=1", f"--broker={broker}", f"--out={out}"]
    began = time.perf_counter()
    negobus("tournament", *agents, *(f"--scenario={folder}" for folder in folders), *options)
    seconds = time.perf_counter() - began
    with Store(out) as store:
        rate = report(f"negobus, {broker}", store.count(), sum(row.steps for row in store.rows()), seconds)
        print(f"  {(out / 'run.sqlite').stat().st_size / store.count():,.0f} bytes a negotiation on disk")
    return rate


def theirs(folders, repeats):
    from anl.anl2024.negotiators.builtins import Boulware, Conceder, Linear
    from negmas.inout import Scenario
    from negmas.tournaments.neg.simple import cartesian_tournament

    def play(scenarios, repeats):
        quiet = {"path": None, "verbosity": 0, "save_stats": False, "save_scenario_figs": False}
        agents = [Boulware, Linear, Conceder]
        return cartesian_tournament(
            agents, scenarios, n_repetitions=repeats, n_steps=STEPS, self_play=False, njobs=-1, **quiet
        ).details

    scenarios = [Scenario.load(folder) for folder in folders]
    play(scenarios[:1], 1)  # so that its lazy imports are not counted
    began = time.perf_counter()
    details = play(scenarios, repeats)
    seconds = time.perf_counter() - began
    begun = (details["step"] + 1).clip(upper=STEPS)
    return report("NegMAS, one core", len(details), int(begun.sum()), seconds)


def report(name, negotiations, steps, seconds):
    print(
        f"{name}: {negotiations:,} negotiations, {steps:,} steps in {seconds:.1f} s: {steps / seconds:,.0f} a second"
    )
    return steps / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--scenarios", type=Path, help="a folder of NegMAS scenario folders; else generated ones"
    )
    parser.add_argument(
        "--peer-repeats", type=int, default=REPEATS, help="fewer make a quicker, rougher measurement"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if options.scenarios is None:
            for scenario in anl2024(SCENARIOS, 1):
                save_scenario(scenario, scratch / "scenarios" / scenario.name, "negmas")
        folders = sorted((options.scenarios or scratch / "scenarios").iterdir())[:SCENARIOS]
        rates = {broker: ours(folders, broker, scratch / broker) for broker in ("mosquitto", "amqtt")}
        peer = 2 * theirs(folders, options.peer_repeats)
    print(f"Mosquitto: {rates['mosquitto'] / peer:.1f} times NegMAS's doubled rate (target: 10 or more)")
    print(f"amqtt: {rates['amqtt'] / peer:.1f} times")


if __name__ == "__main__":
    main()
