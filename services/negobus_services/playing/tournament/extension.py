"""Extends a stored run with more entrants, scenarios, repeats or games, and keeps what was played."""

from collections.abc import Collection, Sequence
from itertools import islice

import msgspec

from negobus.errors import InputError
from negobus_schemas.scenario import Scenario
from negobus_services.playing.tournament.resume import (
    VOID_SITTINGS,
    OtherRun,
    as_stored,
    changed_setting,
    difference,
    version_key,
)
from negobus_services.runs.designs import Lineup
from negobus_services.runs.known_files import files_key
from negobus_services.runs.lineups import canonical
from negobus_services.runs.plan import Plan
from negobus_services.runs.rows import Row
from negobus_services.runs.series import Series
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import Store, Writer


def extend_run(
    store: Writer, settings: Settings, scenarios: Sequence[Scenario], replaced: Collection[str] = ()
) -> None:
    """Make the store hold the larger run. Each stored row gets the id that it has in that run.

    The change is one transaction, and tentative until `store.confirm()`, which a tournament calls when play
    begins. Listed games that have no row yet may also be left out. The entrants named in `replaced` stay as
    they are stored, for `replace_entrants` to change.
    """
    if difference(store, settings, scenarios) is None:
        return
    extension = _Extension(store, settings, scenarios, replaced)
    meta: dict[str, str | None] = {}
    for key in (version_key, files_key):
        meta |= dict.fromkeys(map(key, range(len(settings.entrants))))
        meta |= {key(new): store.meta(key(old)) for old, new in enumerate(extension.entrants)}
    if not extension.keeps_ids():
        meta[VOID_SITTINGS] = store.meta("sittings")
    store.renumber(extension.row)
    store.replan(extension.new.settings, extension.new.scenarios, meta)


def refuse_other_run(store: Store, settings: Settings, scenarios: Sequence[Scenario]) -> None:
    """Refuse a command that asks for another run than the stored one. Offer --extend if that would do."""
    found = difference(store, settings, scenarios)
    if found is None:
        return
    try:
        _Extension(store, settings, scenarios)
    except OtherRun:
        raise OtherRun(store, found) from None
    raise InputError(
        f"{store.folder} holds a smaller run: {found}. "
        "Add --extend to play only what is missing, or choose a new --out."
    )


def _fixed_settings(was: Settings, now: Settings) -> list[str]:
    """The settings that must be equal in both, or the stored negotiations would be played otherwise."""
    stored, asked = was.flat(), now.flat()
    may_change = dict.fromkeys(("entrants", "opponents", "focus", "self_play", "fixed_profiles"), True) | {
        "games": (was.listed is None) == (now.listed is None),
        "repeats": asked["repeats"] > stored["repeats"],
        "lineups": (now.lineups_each() or 0) >= (was.lineups_each() or 0),
        "kept_lineups": True,
        "stop_early": not now.stop_early or was.stop_early,
    }
    return [name for name in stored if was.single or not may_change.get(name)]


class _Extension:
    """Where each entrant, scenario and negotiation of a stored run is in a larger one.

    Raises OtherRun unless the larger run would play them all just as the stored one does.
    """

    def __init__(
        self, store: Store, settings: Settings, scenarios: Sequence[Scenario], replaced: Collection[str] = ()
    ) -> None:
        self._store, self.old = store, store.plan
        was, now = store.settings, as_stored(store, settings)
        if found := changed_setting(was, now, _fixed_settings(was, now)):
            raise OtherRun(store, found)
        kept = {
            entrant.title: entrant for entrant in was.entrants if {entrant.title, entrant.name} & {*replaced}
        }
        now = msgspec.structs.replace(now, entrants=tuple(kept.get(e.title, e) for e in now.entrants))
        self.entrants = self._find_entrants(now)
        self.new = self._plan_with_old_lineups(now, scenarios)
        self._scenarios = self._find_scenarios()
        self._check_negotiations()
        if was.carry_memory:
            self._check_series()

    def keeps_ids(self) -> bool:
        """Whether negotiations are only appended. If not, a referee may still hold a result under an outdated id."""
        listed = self.old.settings.listed is not None
        return listed and all(self._new_id(id) == id for id in range(self.old.size))

    def row(self, row: Row) -> Row:
        """A stored row as the larger run would have made it. A scenario or an entrant may have a new name."""
        id = self._new_id(row.id)
        assert id is not None
        seating = self.new.numbering.seating(id)
        scenario = self.new.scenarios[seating.scenario]
        return msgspec.structs.replace(
            row,
            id=id,
            scenario=scenario.name,
            profiles=tuple(scenario.profiles[profile].name for profile in seating.profiles),
            agents=tuple(self.new.settings.entrants[index].name for index in seating.entrants),
        )

    def _new_id(self, id: int) -> int | None:
        seating = self.old.numbering.seating(id)
        moved = msgspec.structs.replace(
            seating, scenario=self._scenarios[seating.scenario], entrants=self._moved(seating.entrants)
        )
        return self.new.numbering.id_of(moved)

    def _moved(self, lineup: Lineup) -> Lineup:
        return tuple(self.entrants[index] for index in lineup)

    def _plan_with_old_lineups(self, now: Settings, scenarios: Sequence[Scenario]) -> Plan:
        """The larger run's plan. If its sample would lack line-ups that were played, it is made to keep them."""
        plan = Plan(now.changed(kept_lineups=()), scenarios)
        played = set(map(self._moved, self.old.pairings))
        if not plan.numbering.sampled or played <= set(plan.pairings):
            return plan
        kept = tuple(sorted(set(map(canonical, played))))
        return Plan(now.changed(kept_lineups=kept), scenarios)

    def _find_entrants(self, now: Settings) -> list[int]:
        was = self.old.settings
        positions = {now.identity(entrant): index for index, entrant in enumerate(now.entrants)}
        found = []
        for old in was.entrants:
            index = positions.get(was.identity(old))
            if index is None:
                role = "opponent" if old.title in was.opponents else "agent"
                raise OtherRun(self._store, f"its {role} {old.title} is left out")
            if msgspec.structs.replace(now.entrants[index], label=old.label) != old:
                raise OtherRun(
                    self._store, f"its {old.title} is {old.described}, not {now.entrants[index].described}"
                )
            found.append(index)
        return found

    def _find_scenarios(self) -> list[int]:
        """Each stored scenario's new position. It is found by content, since a clash of names renames scenarios."""
        free: dict[str, list[int]] = {}
        for position, content in enumerate(self.new.digests):
            free.setdefault(content, []).append(position)
        names, found = [scenario.name for scenario in self.new.scenarios], []
        for old, content in zip(self.old.scenarios, self.old.digests, strict=True):
            alike = free.get(content)
            if not alike:
                what = "has changed since" if old.name in names else "is left out"
                raise OtherRun(self._store, f"the scenario {old.name} {what}")
            found.append(next((position for position in alike if names[position] == old.name), alike[0]))
            alike.remove(found[-1])
        return found

    def _check_negotiations(self) -> None:
        """In a round robin, what holds for a pairing's first negotiation in each profile order holds for the rest."""
        old = self.old
        samples = (
            id for pairing in range(len(old.pairings)) for id in islice(old.ids(pairing), old.settings.seats)
        )
        for id in samples if old.settings.listed is None else self._store.ids():
            new_id = self._new_id(id)
            if new_id is None:
                problem = "be left out"
            elif (old[id].terms, old[id].seats) != (self.new[new_id].terms, self.new[new_id].seats):
                problem = "get other random draws"
            else:
                continue
            pair = " against ".join(old.settings.entrants[index].title for index in old.entrants_of(id))
            cause = changed_setting(old.settings, self.new.settings, ("focus", "self_play", "fixed_profiles"))
            raise OtherRun(
                self._store, (f"{cause}, so " if cause else "") + f"games of {pair} would {problem}"
            )

    def _check_series(self) -> None:
        """A stored negotiation must keep those before it in its series, since its memory came from them."""
        stored, larger = set(self._store.ids()), Series(self.new)
        for ids in Series(self.old):
            for position, id in enumerate(ids):
                new_id = self._new_id(id) if id in stored else None
                if new_id is not None and larger.position(new_id) != position:
                    raise OtherRun(
                        self._store,
                        "it carries memory, so new negotiations can only follow the stored ones in each series. "
                        "New scenarios must come last, and more --repeats need a run on one scenario",
                    )
