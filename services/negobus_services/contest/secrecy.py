"""A contest's scenarios must be secret: a team that has them knows each opponent's preferences."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from negobus.errors import InputError
from negobus.scenarios import EXAMPLES, generators, load_scenario
from negobus.scenarios.seeds import GUESSABLE_BELOW, guessable_seed, secret_seed
from negobus.wording import listed
from negobus_schemas.scenario import Scenario
from negobus_services.runs.numbering import numbering_for
from negobus_services.runs.plan import digest
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import FILE_NAME, Store
from negobus_services.system.output import err, plain

FEWEST, MOST = 3, 10
ENOUGH_NEGOTIATIONS = 5_000
"""A large class gets fewer scenarios than MOST, so that it plays about this many negotiations."""
MOST_NAMED = 5

_LEAGUE_GENERATORS = {"anl2024": generators.anl2024, "anl2026": generators.anl2026}


def secret_scenarios(settings: Settings, run: Path | None) -> list[Scenario]:
    """The run's stored scenarios, or else newly drawn ones. `--seed` is not used, since a team could guess it."""
    if run is not None and (run / FILE_NAME).is_file():
        with Store(run) as store:
            return store.scenarios
    if settings.listed is not None:
        raise InputError("listed games name their scenarios by position: add --scenario DIR")
    for_each = numbering_for(replace(settings, seed=0), 1).size
    count = max(FEWEST, min(MOST, ENOUGH_NEGOTIATIONS // max(1, for_each)))
    drawn = draw_for(settings.play.rules, count, secret_seed(), settings.seats)
    err.print(f"The contest is played on {count} secret scenarios, which were drawn for it.")
    return drawn


def draw_for(rules: str, count: int, seed: int, seats: int = 2) -> list[Scenario]:
    """Scenarios of the kind that a contest under these rules is played on."""
    if seats == 2 and rules in _LEAGUE_GENERATORS:
        return list(_LEAGUE_GENERATORS[rules](count, seed))
    return list(generators.additive(count, seed, seats=seats))


def warn_of_leaks(settings: Settings, scenarios: Sequence[Scenario], paths: Sequence[str]) -> None:
    """Tell the organiser what a team could look up or guess. `paths` are where the scenarios were read."""
    if known := list(_not_secret(scenarios, paths)):
        err.print(
            plain(
                f"Warning: the scenarios are not secret: {'; '.join(known)}. A team that has them knows its "
                "opponents' preferences. Leave --scenario out, and secret ones are drawn."
            ),
            style="yellow",
        )
    if settings.seed is not None and abs(settings.seed) < GUESSABLE_BELOW:
        err.print(
            f"Warning: a team could guess --seed {settings.seed}, and work out whom it faces. Leave --seed out.",
            style="yellow",
        )


def _not_secret(scenarios: Sequence[Scenario], paths: Sequence[str]) -> Iterator[str]:
    shipped = _shipped_digests()
    if names := [scenario.name for scenario in scenarios if digest(scenario) in shipped]:
        yield f"{listed(names, MOST_NAMED)} {'is' if len(names) == 1 else 'are'} public, among negobus's examples"
    if seeds := sorted({seed for seed in map(guessable_seed, scenarios) if seed is not None}):
        yield f"seed {listed(list(map(str, seeds)), MOST_NAMED)} is short enough to be guessed"
    # The published collections are in Genius's, GeniusWeb's and NegMAS's formats, and hardly anything else is.
    folders = [path for path in map(Path, paths) if path.is_dir()]
    if imported := [str(folder) for folder in folders if not any(folder.rglob("*.toml"))]:
        yield f"{listed(imported, MOST_NAMED)} may be public, if from a league or from another platform's collection"


def _shipped_digests() -> set[str]:
    found = set()
    for example in EXAMPLES.iterdir():
        with contextlib.suppress(InputError):  # it is no scenario
            found.add(digest(load_scenario(example, seats=None)))
    return found
