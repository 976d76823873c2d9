"""The runs on which the predictor is trained and measured. Each has generated scenarios that no other has."""

import asyncio
import zlib
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers import FIELD, PARTNER
from negobus.scenarios.generators import anl2024
from negobus_services.running.runner import Setup, execute
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import FILE_NAME, Store
from negobus_services.tournament.hooks import Observer

CLASSICS = (
    "boulware",
    "linear",
    "conceder",
    "hardliner",
    "random",
    "tit-for-tat",
    "micro",
    "nash-seeker",
    "rv-fitter",
)
SLOW = ("RVFitter", "BidBot", "AgentRenting2024", "KosAgent", "CARCAgent", "HardChaosNegotiator", "Shochan")
"""These take several times as long as the rest of the field, so they play fewer and shorter games."""


class Run(NamedTuple):
    """A tournament in which the first `focus` entrants meet the others."""

    name: str
    entrants: tuple[str, ...]
    scenarios: int
    steps: int | tuple[int, int]
    repeats: int = 1
    focus: int = 1


def _field(name: str) -> str:
    return f"{name}={FIELD[name]}"


_PARTNER, _FIRM = f"partner={PARTNER}", f'firm={PARTNER}{{"firm": true}}'
_QUICK = [name for name in FIELD if name not in SLOW]

FIRST_PHASE = [
    Run("partners", (_PARTNER,), 2500, (10, 300), repeats=2),
    Run("partners-long", (_PARTNER,), 50, (300, 2000)),
    Run("classics", (_FIRM, *CLASSICS), 80, (10, 150)),
]
FIELD_RUNS = [
    *(Run(f"firm-{name}", (_FIRM, _field(name)), 80, (10, 600)) for name in _QUICK[:2]),
    *(Run(f"firm-{name}", (_FIRM, _field(name)), 70, (10, 200)) for name in _QUICK[2:]),
    *(Run(f"firm-{name}", (_FIRM, _field(name)), 28, (10, 120)) for name in SLOW),
]
_RENTING_MEETS = {
    100: ("Boulware", "Linear", "NashSeeker", "RVFitter"),
    40: ("Conceder", "NaiveTitForTat", "MiCRO", "UOAgent", "HardChaosNegotiator", "CARCAgent", "Nayesian2"),
    30: ("Shochan",),
}
"""By number of scenarios. An opponent gets fewer if it is slow, or if its offers tell little."""

RENTING_RUNS = [
    Run("renting-partners", ("renting", _PARTNER), 250, (10, 150)),
    *(
        Run(f"renting-{name}", ("renting", _field(name)), scenarios, (10, 150))
        for scenarios, names in _RENTING_MEETS.items()
        for name in names
    ),
]

FOLDS = [list(FIELD)[first::4] for first in range(4)]
TEST_RUNS = [
    Run(f"test-{steps}-{number}", (*askers, *map(_field, fold)), scenarios, steps, focus=len(askers))
    for steps, scenarios, askers in (
        (10, 8, ("hardliner", "renting")),
        (100, 3, ("hardliner", "renting")),
        (1000, 1, ("renting",)),
    )
    for number, fold in enumerate(FOLDS)
]


def play(run: Run, work: Path, model: Path | None = None) -> Path:
    """Play what the run still lacks, and give its folder."""
    folder = work / run.name
    if (folder / FILE_NAME).exists():
        with Store(folder) as store:
            if store.count() == store.plan.size:
                return folder
    print("playing", run.name, flush=True)
    entrants, seed = tuple(map(Entrant.parse, run.entrants)), zlib.crc32(run.name.encode())
    settings = Settings(
        entrants=entrants,
        focus=tuple(entrant.name for entrant in entrants[: run.focus]),
        repeats=run.repeats,
        self_play=len(entrants) == 1,
        rules="anl2024",
        steps=run.steps,
        turn_seconds=300,
        start_seconds=300,
        fresh_reservations=True,
        seed=seed,
    )
    setup = Setup(replicas=1) if model is None else Setup(replicas=1, model=str(model))
    asyncio.run(execute(settings, list(anl2024(run.scenarios, seed)), folder, setup, Observer()))
    return folder
