"""Table 3 of Ava's paper, against the Java agents that the paper met.

    GENIUS_JAR=... python -m benchmarks.strength.ava_originals GENIUS RUNS [--repeats N] [--only OPPONENT]...

GENIUS is a folder with Genius's scenario folders somewhere below it. RUNS keeps the runs, so the same command
resumes. Most of these opponents make their own random numbers, so new runs give slightly different figures.
"""

import argparse
import math
from pathlib import Path

import numpy as np

from benchmarks.ava_scenarios import TABLE_3, find
from benchmarks.strength.ava_experiments import AVAS, COMMON, PaperScorer, means, pick, table
from negobus import run
from negobus_services.analysis.intervals import interval

_ANAC = "agents.anac.y2015"
ORIGINALS = {
    "CUHKAgent2015": f"{_ANAC}.cuhkagent2015.CUHKAgent2015",
    "Atlas3": f"{_ANAC}.Atlas3.Atlas3",
    "AgentH": f"{_ANAC}.agenth.AgentH",
    "AgentX": f"{_ANAC}.AgentX.AgentX",
    "JonnyBlack": f"{_ANAC}.JonnyBlack.JonnyBlack",
    "ParsAgent": f"{_ANAC}.ParsAgent.ParsAgent",
    "PhoenixParty": f"{_ANAC}.Phoenix.PhoenixParty",
    "PokerFace": f"{_ANAC}.pokerface.PokerFace",
}
OPPONENTS = {
    "Boulware": "negotiator.parties.BoulwareNegotiationParty",
    "Conceder": "negotiator.parties.ConcederNegotiationParty",
} | ORIGINALS
SLOW = ("ParsAgent", "PhoenixParty")
"""These take many seconds for a negotiation, so they get one repeat in five."""
MEASURES = ("utility", "opponent_utility", "to_front", "to_nash", "agreed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("genius", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--repeats", type=int, default=5, help="rankings for each Ava, opponent and seat")
    parser.add_argument("--only", action="append", choices=OPPONENTS)
    options = parser.parse_args()
    scorer, games = PaperScorer(find(options.genius, "Table 3", TABLE_3)), []
    names = options.only or list(OPPONENTS)
    for name in names:  # a run each, so that few Java processes are alive at once
        played = run.tournament(
            AVAS,
            [scorer.scenario],
            opponents=[f"{name}=genius:{OPPONENTS[name]}"],
            fixed_profiles=True,
            repeats=math.ceil(options.repeats / 5) if name in SLOW else options.repeats,
            out=options.runs / name,
            **COMMON,
        )
        for row in played.rows():
            games += scorer.games(row, None)
            if fault := row["fault"]:
                print(f"{name} #{row['id']}, the fault of {row['agents'][fault['seat']]}: {fault['reason']}")
    assert all(game.profile == 0 for game in games)
    for agent in AVAS:
        own = pick(games, agent=agent)
        rows = {name: means(pick(own, opponent=name), *MEASURES) for name in names}
        lines = [[name, *row] for name, row in rows.items()]
        for title, group in (("The ANAC agents' mean", ORIGINALS), ("The mean of all", OPPONENTS)):
            if group.keys() <= rows.keys():
                lines.append([title, *np.mean([rows[name] for name in group], axis=0)])
        lines.append(["The paper's mean of all", 0.726, 0.792, 0.056, 0.240, 1.0])
        heads = ["Opponent", "Utility", "Opponent's", "To the front", "To Nash", "Agreed"]
        table(f"Table 3 for {agent}: {len(own)} negotiations", heads, lines)
        if len(rows) > 1:
            mean, low, high, _ = interval([utility for utility, *_ in rows.values()])
            print(f"Utility: {mean:.3f}, with a 95% interval over opponents from {low:.3f} to {high:.3f}")


if __name__ == "__main__":
    main()
