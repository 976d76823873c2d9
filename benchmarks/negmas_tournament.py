"""NegMAS's own round robin, on every core and with no logs. As a command, it prints its negotiations and steps."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from negobus_agents.negmas_bridge.loading import defer_collections, split

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
"""As our own processes have, since the workers already fill the cores."""


class Played(NamedTuple):
    negotiations: int
    steps: int
    seconds: float


def play(agents: list[str], folders: list, steps: int, repeats: int, own_pool: bool, **options) -> Played:
    """The call alone: importing NegMAS and `agents`, which are AGENTs of NegMAS's, is not timed.

    With `own_pool`, NegMAS spreads the negotiations itself. Otherwise each core plays a share of the scenarios.
    """
    classes = list(map(_negotiator, agents))
    _round_robin(classes[:2], folders[:1], n_steps=steps, njobs=-1, **options)  # for its lazy imports
    began = time.perf_counter()
    counts = _on_every_core(classes, folders, own_pool, n_steps=steps, n_repetitions=repeats, **options)
    return Played(*counts, time.perf_counter() - began)


def play_as_command(agents: list[str], scenarios: Path, steps: int, own_pool: bool, env: dict) -> Played:
    """A new process from its start to its end, with the opponent models scored as in ANL 2026."""
    command = [sys.executable, "-m", __spec__.name, str(scenarios), *agents, f"--steps={steps}"]
    command += ["--own-pool"] if own_pool else []
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env=ONE_THREAD | env)
    seconds = time.perf_counter() - began
    if done.returncode:
        sys.exit(f"NegMAS's tournament failed:\n{done.stderr}")
    return Played(*map(int, done.stdout.splitlines()[-1].split()), seconds)


def _negotiator(agent: str) -> type:
    """NegMAS too is spared the import of all the other entries in the agent's package."""
    module, name = split(agent)
    defer_collections(module)
    return getattr(import_module(module), name)


def _on_every_core(classes, folders, own_pool, **options):
    # Every worker is a fork that lasts for the whole run, so none repeats these imports.
    import_module("negmas.tournaments.neg.simple")
    import_module("negmas.genius.negotiator")
    multiprocessing.set_start_method("fork", force=True)
    if own_pool:
        return _round_robin(classes, folders, njobs=0, max_tasks_per_worker=0, **options)
    workers = min(os.cpu_count(), len(folders))
    with multiprocessing.Pool(workers) as pool:
        shares = [folders[worker::workers] for worker in range(workers)]
        counts = pool.map(partial(_round_robin, classes, njobs=-1, **options), shares)
    return tuple(map(sum, zip(*counts, strict=True)))


def _round_robin(classes, folders, n_steps, **options):
    from negmas.inout import Scenario
    from negmas.tournaments.neg.simple import cartesian_tournament

    scenarios = [Scenario.load(folder, load_stats=False) for folder in folders]
    quiet = {"path": None, "verbosity": 0, "save_stats": False, "save_scenario_figs": False}
    details = cartesian_tournament(
        classes, scenarios, n_steps=n_steps, self_play=False, **quiet, **options
    ).details
    return len(details), int((details["step"] + 1).clip(upper=n_steps).sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", type=Path, help="a folder of scenarios in NegMAS's format")
    parser.add_argument("agents", nargs="+")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--own-pool", action="store_true")
    options = parser.parse_args()
    counts = _on_every_core(
        list(map(_negotiator, options.agents)),
        sorted(options.scenarios.iterdir()),
        options.own_pool,
        n_steps=options.steps,
        opponent_modeling_metrics=("kendall", "anl2026"),
    )
    print(*counts)


if __name__ == "__main__":
    main()
