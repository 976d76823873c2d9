"""Do the nine finalists of ANL 2026 play unchanged under private rules, without their opponent's utility?

    python -m benchmarks.strength.anl2026_finalists [--scenarios N] [--steps N]

Each meets `boulware` and `micro` through the broker on generated additive scenarios, in both seats and with both
profiles. Each is also seated in this process, to look at what it holds. The command needs `make peers`, and exits
1 if a finalist faults, fails in a callback, or holds its opponent's true utility.
"""

import argparse
import sys

import numpy as np

from negobus import Scenario, Utility, run
from negobus.scenarios.generators import additive
from negobus.testing import Sparring

FINALISTS = {
    path.rpartition(".")[2]: f"negmas:anl_agents.anl2026.{path}"
    for path in (
        "team_21350.whale.WhaleNegotiator",
        "team_20829.snake_agent.Snake",
        "team_21381.chang_agent.ChangAgent",
        "team_21565.badiron.Badiron",
        "team_21786.anchor.AnchorNegotiator",
        "team_21810.phantom8_negotiator.Phantom8Negotiator",
        "team_22290.sbdanl.SBDANL",
        "team_21639.agentnexus.AgentNexus",
        "team_21621.aoa.AOA008",
    )
}


def sees_the_truth(agent: str, scenario: Scenario, rules: str = "private") -> bool:
    """Whether, once seated, it holds a function that gives the other profile's utilities."""
    game = Sparring(agent, scenario, seat=0, steps=10, rules=rules)
    negotiator = game.agent._mirror.player
    other = Utility(game.agent.domain, scenario.profiles[1].utility)
    outcomes = other.domain.sample(np.random.default_rng(0), 20)
    functions = [negotiator.opponent_ufun, *(member.ufun for member in game.agent._mirror.negotiators)]
    truth = [other(outcome) for outcome in outcomes]
    return any(f is not None and np.allclose([float(f(o)) for o in outcomes], truth) for f in functions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scenarios", type=int, default=2)
    parser.add_argument("--steps", type=int, default=50)
    options = parser.parse_args()
    scenarios, wrong = list(additive(options.scenarios, seed=2026, issues=3)), False
    control = "negmas:negmas.sao.AspirationNegotiator"
    assert sees_the_truth(control, scenarios[0], "anl2024"), "the check must find a utility that is shown"
    for name, agent in FINALISTS.items():
        played = run.tournament(
            [f"{name}={agent}", "boulware", "micro"],
            scenarios,
            focus=name,
            steps=options.steps,
            seed=1,
            turn_seconds=600,
            start_seconds=600,
            progress=False,
        )
        rows = list(played.rows())
        faults = [row["fault"]["reason"] for row in rows if row["fault"]]
        log = (played.folder / "logs" / f"agent-{name}.1.log").read_text("utf-8")
        callbacks, sees = log.count("a callback failed"), sees_the_truth(agent, scenarios[0])
        deals = sum(row["agreement"] is not None for row in rows)
        print(
            f"{name}: {len(rows)} negotiations, {deals} deals, {len(faults)} faults, {callbacks} failed callbacks, "
            f"{'SEES' if sees else 'does not see'} the opponent's utility",
            *set(faults),
            flush=True,
        )
        wrong |= bool(faults or callbacks or sees)
    sys.exit(int(wrong))


if __name__ == "__main__":
    main()
