"""scout beside two finalists of ANL 2026, against 22 of that year's entries that it never met.

    python -m benchmarks.strength.scout WORK                      anl2026 rules, on generated scenarios
    python -m benchmarks.strength.scout WORK --private DIR...     private rules, on the scenario folders in each DIR

It also measures the estimates of the opponent's utility. WORK keeps the games, so the same command resumes.
It needs `make peers`.
"""

import argparse
import contextlib
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from benchmarks.league_scenarios import small_anl2026
from benchmarks.peers import FINALISTS_2026, OTHERS_2026
from benchmarks.strength.games import Game, described, utilities
from benchmarks.strength.strangers import Comparison, Measure, advantage
from benchmarks.training.scout_opponents import LEFT_OUT
from negobus import Domain, Scenario, load_scenario
from negobus.errors import InputError
from negobus.preferences.accuracy import accuracy, scored_outcomes
from negobus.preferences.opponent.learned import estimate_opponent
from negobus_agents.parts.frequency import FREQUENCY_MODELS

SEED, SCENARIOS = 20_261_231, 132
"""Nothing was trained or tuned on this seed's scenarios."""
MOST_GENERATED, MOST_READ = 10_000, 5_000
"""The most outcomes that a scenario may have, since the entries list them all in Python."""
RIVALS = {name: FINALISTS_2026[name] for name in ("AgentNexus", "WhaleNegotiator")}
"""The two that score best when the nine finalists play each other."""
STRANGERS = {name: FINALISTS_2026[name] for name in LEFT_OUT if name not in RIVALS} | OTHERS_2026


def score(scenario: Scenario, game: Game, seat: int) -> float:
    return game.scores[seat]


def own_tau(scenario: Scenario, game: Game, seat: int) -> float:
    return game.accuracies[seat] or 0.0


def opposite(own, theirs, mine):
    """The model that takes the opponent to want the opposite of what one wants oneself."""
    return tuple((-own.of_rows(scored_outcomes(own.domain))).tolist())


def tau_of(estimator: Callable) -> Measure:
    """The τ of an estimator that is given what the seat saw."""

    def tau(scenario: Scenario, game: Game, seat: int) -> float:
        sides = utilities(scenario)
        model = estimator(sides[seat], game.offers[1 - seat :: 2], game.offers[seat::2])
        return accuracy(getattr(model, "spec", model), sides[1 - seat]) or 0.0

    return tau


def compare_models(comparison: Comparison) -> None:
    """So that all read the same offers, they read those of the rival whose own model is best."""
    own = {rival: comparison.means(rival, own_tau) for rival in comparison.rivals}
    best = max(own, key=lambda rival: own[rival].mean())
    print(f"\nτ, from the offers that {best} saw\n| Its own | {own[best].mean():.3f} |")
    for name, estimator in {"learned": estimate_opponent, "opposite": opposite, **FREQUENCY_MODELS}.items():
        taus = comparison.means(best, tau_of(estimator))
        print(f"| {name} | {taus.mean():.3f} | {described(taus - own[best])} |")


def found_in(folders: list[Path]) -> list[Scenario]:
    """The first two profiles of each scenario that can be read and is small enough."""
    scenarios = []
    for folder in sorted(path for parent in folders for path in parent.iterdir()):
        with contextlib.suppress(InputError):
            scenario = load_scenario(folder, seats=None)
            name = f"{folder.parent.name}/{folder.name}"
            scenarios.append(replace(scenario, name=name, profiles=scenario.profiles[:2]))
    return [scenario for scenario in scenarios if Domain(scenario.issues).size <= MOST_READ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--private", type=Path, nargs="+", metavar="DIR")
    options = parser.parse_args()
    if options.private:
        rules, scenarios, each, measures = "private", found_in(options.private), 2, [advantage]
        print(*(scenario.name for scenario in scenarios))
    else:
        scenarios = small_anl2026(SCENARIOS, SEED, MOST_GENERATED)
        rules, each, measures = "anl2026", 1, [score, advantage]
    comparison = Comparison(options.work, rules, "scout", RIVALS, STRANGERS, scenarios, each)
    comparison.play()
    for measure in measures:
        comparison.show(measure)
    compare_models(comparison)


if __name__ == "__main__":
    main()
