"""Rebuilds closer's judge from nothing. WORK keeps the episodes, so the same command resumes.

    python -m benchmarks.training.closer_model WORK

It needs `make peers`. In the first round closer's last offers are random, and in the second they are mostly
those of a judge trained on the first.
"""

import multiprocessing
import shutil
import sys
import warnings
from pathlib import Path

from benchmarks.peers import FIELD, PARTNER
from benchmarks.training.closer_episodes import collect
from negobus_agents.closer.judge import WEIGHTS, Judge

SLOW = ("Shochan", "HardChaosNegotiator", "KosAgent", "BidBot")
NEVER_MET = "AgentRenting2024"
"""TensorFlow does not survive a fork, so this one is always held out."""

OWN = {
    "partner": (PARTNER, 600, (4, 200)),
    "partner-long": (PARTNER, 30, (200, 3000)),
    "partner-short": (PARTNER, 60, (1, 6)),
    "renting": ('renting{"estimates": false}', 60, (8, 150)),
    **{name: (name, 20, (8, 300)) for name in ("boulware", "micro", "tit-for-tat", "rv-fitter", "random")},
}
OPPONENTS = OWN | {
    name: (spec, 40 if name in SLOW else 50, (8, 100 if name in SLOW else 150))
    for name, spec in FIELD.items()
    if name != NEVER_MET
}
"""For each name: the agent, the scenarios in a round, and the range of step limits."""


def play_one(path, name, judge_file):
    warnings.simplefilter("ignore")
    collect(path, *OPPONENTS[name], judge_file and Judge.load(judge_file))


def play_round(work: Path, number: int, judge_file: Path | None) -> dict[str, list]:
    """Each opponent gets a fresh process, because a small one forks faster."""
    paths = {name: work / f"{name}-{number}.pickle" for name in OPPONENTS}
    for name, path in paths.items():
        if not path.exists():
            print("playing", path.stem, flush=True)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(play_one, (path, name, judge_file))
    return {name: collect(path, *OPPONENTS[name]) for name, path in paths.items()}


def trained(path: Path, rounds: list[dict[str, list]]) -> Path:
    """The file of a judge that learned from these rounds."""
    from benchmarks.training.closer_training import train

    if not path.exists():
        print("training", path.stem, flush=True)
        episodes = [one for played in rounds for name in played for one in played[name]]
        train([lesson for episode in episodes for lesson in episode]).save(path)
    return path


def both_rounds(work: Path) -> list[dict[str, list]]:
    first = play_round(work, 1, None)
    return [first, play_round(work, 2, trained(work / "first.npz", [first]))]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    work = Path(sys.argv[1])
    shutil.copy(trained(work / "judge.npz", both_rounds(work)), WEIGHTS)
