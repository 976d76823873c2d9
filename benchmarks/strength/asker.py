"""What the predictor is worth to `asker`, against the strangers, with the opponent's utility shown and hidden.

    python -m benchmarks.strength.asker WORK [SHARE]

WORK is the folder of predictor_model.py, and the same command resumes. Each stranger is met in SHARE of the games
that predictor_accuracy.py gives it. Each game has 100 steps and a scenario of its own. It is played in this process,
and our agents share it until their moves differ.
"""

import contextlib
import functools
import json
import multiprocessing
import sys
import warnings
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from benchmarks.forks import advantages
from benchmarks.training.predictor_games import scenario_of
from benchmarks.training.predictor_opponents import Opponent, strangers
from negobus.agent.match import Match
from negobus.agent.session import Session
from negobus.rules import turns
from negobus_agents.asker.agent import Asker
from negobus_agents.loading import load_agent
from negobus_schemas.play import Terms
from negobus_schemas.requests import Seat
from negobus_services.analysis.intervals import interval
from negobus_services.predictor.model import Model

STEPS, SHARE = 100, 0.4
KINDS = ("anl2024", "additive", "anl2024", "price", "anl2024")


class Ours(NamedTuple):
    """One of our agents, with its parameters and its rules."""

    agent: type
    params: dict
    rules: str = "anl2024"


OFF = "asker, predictor off"
ASKERS = {"asker": Ours(Asker, {}), OFF: Ours(Asker, {"predictor": False})}
IN_PRIVATE = {f"{name}, private": ours._replace(rules="private") for name, ours in ASKERS.items()}
shipped_model = functools.cache(Model)


async def ask(request):
    return shipped_model().predict(request)


def play(scenario, opponent: str, seat: int, ours: dict[str, Ours]) -> dict[str, float]:
    """The advantage of each of our agents. The opponent is shown our utility only if it needs that."""
    other, sessions = load_agent(opponent), {}
    seats = [Seat("", index, profile=int(index != seat)) for index in (0, 1)]  # we have the first profile
    terms = Terms("private" if "private" in other.rules else "anl2024", STEPS)
    match = Match(scenario, seats, terms, {turns.opponent(seat): other}, catch=True)
    shipped_model()  # before any fork
    for name, (agent, params, rules) in ours.items():
        start = Match(scenario, seats, Terms(rules, STEPS), {}).start_message(seat)
        sessions[name] = Session(agent, replace(start, params=params), ask)
        sessions[name].agent.on_start()
    with contextlib.redirect_stdout(None):
        return advantages(match, sessions, seat)


def _lead(first, second) -> str:
    mean, low, high, _ = interval(first - second)
    return f"{first.mean():.3f} | {second.mean():.3f} | {mean:+.3f} ({low:+.3f} to {high:+.3f})"


def _play_more(opponent: Opponent, rows: list[dict], count: int) -> list[dict]:
    warnings.simplefilter("ignore")
    for number in range(len(rows), count):
        kind = KINDS[number % len(KINDS)]
        scenario = scenario_of(kind, zlib.crc32(f"asker {opponent.name} {number}".encode()))
        rows.append({"kind": kind} | play(scenario, opponent.agent, number % 2, ASKERS | IN_PRIVATE))
    return rows


def rows_against(opponent: Opponent, count: int, work: Path) -> list[dict]:
    path = work / f"asker-{Model().version}" / f"{opponent.name}.json"
    rows = json.loads(path.read_text()) if path.exists() else []
    if len(rows) < count:
        with multiprocessing.get_context("spawn").Pool(1) as pool:  # a small process forks faster
            rows = pool.apply(_play_more, (opponent, rows, count))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(rows))
    return [row | {"opponent": opponent.name} for row in rows[:count]]


def main(work: Path, share: float) -> None:
    rows = []
    for opponent in strangers(work):
        rows += rows_against(opponent, round(share * opponent.games), work)
    print("| Rules | Scenarios | Games | Asking | Not asking | Lead |")
    for title, pair, kinds in (
        ("anl2024", ASKERS, ("anl2024", "additive")),
        ("private", IN_PRIVATE, ("anl2024", "additive")),
        ("private", IN_PRIVATE, ("price",)),
    ):
        some = [row for row in rows if row["kind"] in kinds]
        asking, guessing = (np.array([row[name] for row in some]) for name in pair)
        print(f"| {title} | {', '.join(kinds)} | {len(some)} | {_lead(asking, guessing)} |")
        names = np.array([row["opponent"] for row in some])
        leads = (f"{name} {(asking - guessing)[names == name].mean():+.3f}" for name in np.unique(names))
        print("   ", ", ".join(leads))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), float(sys.argv[2]) if sys.argv[2:] else SHARE)
