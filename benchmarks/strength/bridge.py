"""Do the field and the ports play through the bridge as they do in NegMAS's own mechanism?

    python -m benchmarks.strength.bridge SCENARIOS [AGENT ...]

SCENARIOS is a folder of ANL 2024 scenarios in NegMAS's format, and each side reads them with its own reader.
Each agent meets Boulware on ten of them, in both seats and with both profiles. It needs `make peers`, and
about five minutes of one core.
"""

import copy
import random
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from negmas.inout import Scenario
from negmas.sao import SAOMechanism

from benchmarks.peers import FIELD, PORTS
from negobus import run
from negobus_agents.loading import load_agent

STEPS = 20
SCENARIOS = 10


@cache
def read(folder: Path) -> Any:
    return Scenario.load(folder, load_stats=False)


def in_negmas(folder: Path, specs: list[str], profiles: list[str], seed: int) -> object:
    """The offers and the agreement, or None if a negotiator raised an exception."""
    random.seed(seed)
    np.random.seed(seed)
    scenario = read(folder)
    ufuns = [next(u for u in scenario.ufuns if u.name == Path(name).stem) for name in profiles]
    mechanism = SAOMechanism(outcome_space=scenario.outcome_space, n_steps=STEPS)
    for spec, own, other in zip(specs, ufuns, copy.deepcopy(ufuns[::-1]), strict=True):
        other.reserved_value = 0.0
        kind = vars(load_agent(spec))["negotiator_class"]
        negotiator = kind(private_info={"opponent_ufun": other})
        # BidBot keeps its history on its class, where one negotiation would read the last one's.
        for name, value in vars(kind).items():
            if type(value) is list and name not in vars(negotiator):
                setattr(negotiator, name, value.copy())
        mechanism.add(negotiator, ufun=copy.deepcopy(own))
    try:
        mechanism.run()
    except Exception:
        return None
    return mechanism.offers, mechanism.agreement


def through_bridge(played: run.Run, row: dict[str, Any]) -> object:
    if row["fault"]:
        return None
    offers = [
        tuple(move["outcome"].values()) for move in played.trace(row["id"]) if move["action"] == "offer"
    ]
    return offers, row["agreement"] and tuple(row["agreement"].values())


def main(top: Path, names: list[str]) -> None:
    folders = sorted(path for path in top.iterdir() if path.is_dir())
    folders = folders[:: max(1, len(folders) // SCENARIOS)][:SCENARIOS]
    for name in names:
        specs = {"agent": (FIELD | PORTS)[name], "opponent": FIELD["Boulware"]}
        agents = [f"{label}={spec}" for label, spec in specs.items()]
        played = run.tournament(
            agents,
            folders,
            rules="anl2024",
            steps=STEPS,
            seed=1,
            turn_seconds=600,
            start_seconds=600,
            progress=False,
        )
        rows, verdict = list(played.rows()), "the same offers as in NegMAS"
        for row in rows:
            game = top / row["scenario"], [specs[label] for label in row["agents"]], row["profiles"]
            if (native := in_negmas(*game, 0)) != through_bridge(played, row):
                varies = any(in_negmas(*game, seed) != native for seed in range(1, 20))
                verdict = "random in NegMAS too" if varies else f"DIFFERS in negotiation {row['id']}"
                break
        faults = [row["fault"]["reason"] for row in rows if row["fault"]]
        print(f"{name}: {len(rows)} negotiations, {verdict}, {len(faults)} faults", *set(faults), flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:] or list(FIELD | PORTS))
