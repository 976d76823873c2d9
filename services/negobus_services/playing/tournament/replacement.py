"""Replaces entrants of a stored run, so that only their negotiations are played again."""

from collections.abc import Sequence

from negobus.errors import InputError
from negobus_schemas.scenario import Scenario
from negobus_services.playing.tournament.resume import VOID_SITTINGS, check_same_run, version_key
from negobus_services.runs.known_files import files_key
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import Writer


def replace_entrants(
    store: Writer, settings: Settings, scenarios: Sequence[Scenario], names: Sequence[str]
) -> None:
    """Each named entrant's place goes to the one that `settings` lists there. All else must be as it was."""
    was = store.settings
    if len(was.entrants) != len(settings.entrants):
        raise InputError(
            f"{store.folder} has {len(was.entrants)} entrants: list them all in their order, "
            "with each replacement in the place of the one that it replaces"
        )
    pairs = list(zip(was.entrants, settings.entrants, strict=True))
    places = set()
    for name in names:
        found = {i for i, pair in enumerate(pairs) if any(name in (e.title, e.name) for e in pair)}
        if not found:
            titles = ", ".join(entrant.title for entrant in was.entrants)
            raise InputError(f"--replace {name!r} is not an entrant; they are {titles}")
        places |= found
    # The design and the places in focus decide which id is which pairing, so only their names may change.
    moved = any(was.in_focus(old) != settings.in_focus(new) for old, new in pairs)
    entrants = tuple(new if i in places else old for i, (old, new) in enumerate(pairs))
    if (
        moved
        and was.flat()["focus"] == settings.flat()["focus"]
        and not (was.opponents or settings.opponents)
    ):
        raise InputError("a replacement must be in the --focus if, and only if, the one that it replaces was")
    roles = was if moved or bool(was.opponents) != bool(settings.opponents) else settings
    plan = store.plan
    store.remove(id for i, pair in enumerate(plan.pairings) if places & set(pair) for id in plan.ids(i))
    store.replan(
        was.changed(entrants=entrants, focus=roles.flat()["focus"], opponents=roles.opponents),
        store.scenarios,
        {VOID_SITTINGS: store.meta("sittings")}
        | {key(place): None for place in places for key in (version_key, files_key)},
    )
    check_same_run(store, settings, scenarios)
