"""`renting` against the field, paired with the original AgentRenting2024 and with itself without estimates.

    python benchmarks/renting.py SCENARIOS RUNS

The arguments and the negotiations are those of winners.py, whose runs of the original it reuses.
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from peers import FIELD, WINNERS, entrants
from winners import GROUPS

from negobus import Offer, Scenario, run
from negobus.scenarios import load_scenarios
from negobus.testing import Sparring
from negobus_agents.renting.agent import Renting
from negobus_schemas.play import Moved
from negobus_services.cli.output import out
from negobus_services.cli.predictor import accuracy_table
from negobus_services.intervals import interval
from negobus_services.predictor.evaluation import accuracy, run_examples, trials
from negobus_services.predictor.model import Model
from negobus_services.rows import Row
from negobus_services.store import Store

STEPS = 100
AGENTS = {
    "renting": "renting",
    "no-estimates": 'renting{"estimates": false}',
    "AgentRenting2024": WINNERS["AgentRenting2024"],
}


def play(name: str, group: int, scenarios: list[Scenario], runs: Path) -> Path:
    agents = [f"winner={AGENTS[name]}", *entrants(dict(list(FIELD.items())[group::GROUPS]))]
    terms = {"rules": "anl2024", "steps": STEPS, "seed": 2024, "turn_seconds": 600, "start_seconds": 1800}
    return run.tournament(
        agents, scenarios[group::GROUPS], focus="winner", out=runs / f"{name}-{group}", **terms
    ).folder


def estimates_changed_it(store: Store, row: Row) -> bool | None:
    """Whether its last offer that could be accepted is not what the same history draws without estimates.

    None if the negotiation ended before that offer.
    """
    seat, fixture = row.agents.index("winner"), store.plan[row.id]
    offers = [e.outcome for e in store.trace(row.id).events if isinstance(e, Moved) and e.action == "offer"]
    final = 2 * (STEPS - 1) - seat
    if len(offers) <= final:
        return None
    scenario = store.scenarios[fixture.scenario]
    profiles = tuple(scenario.profiles[taken.profile] for taken in fixture.seats)
    seated = Scenario(scenario.name, scenario.issues, profiles)
    match = Sparring(Renting, seated, seat=seat, rules="anl2024", steps=STEPS, params={"estimates": False})
    for offer in offers[1 - seat : final : 2]:
        if match.ending is None:
            match.offer(offer)
    return match.moves[-1] != Offer(offers[final])


def main(scenario_folder: str, runs: Path) -> None:
    scenarios = sorted(load_scenarios([scenario_folder]), key=lambda scenario: scenario.name)
    means, changed, found = {}, [], []
    for name in AGENTS:
        rows, by_scenario = [], defaultdict(list)
        for group in range(GROUPS):
            with Store(play(name, group, scenarios, runs)) as store:
                rows += store.rows()
                if name == "renting":
                    changed += [estimates_changed_it(store, row) for row in store.rows()]
                    found += trials(Model(), run_examples(store, [0.95], list(FIELD)[group::GROUPS]))
        for row in rows:
            by_scenario[row.scenario].append(row.advantages[row.agents.index("winner")])
        means[name] = [fmean(by_scenario[scenario.name]) for scenario in scenarios]
        agreed = fmean(row.ending == "agreement" for row in rows)
        print(
            f"{name}: advantage {fmean(means[name]):.3f}, agreements {agreed:.0%}, "
            f"{len(rows)} negotiations, {sum(row.fault is not None for row in rows)} faults"
        )
    for other, target in (("AgentRenting2024", " (target: all above -0.02)"), ("no-estimates", "")):
        mean, low, high, _ = interval([a - b for a, b in zip(means["renting"], means[other], strict=True)])
        print(f"renting minus {other}: {mean:+.3f}, from {low:+.3f} to {high:+.3f}{target}")
    finals = [change for change in changed if change is not None]
    print(f"estimates changed {sum(finals)} of {len(finals)} final offers: {fmean(finals):.0%} (target: 10%)")
    out.print(accuracy_table("estimates", [("at 95%", accuracy(found))]))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
