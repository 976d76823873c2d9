"""Joins parts of one tournament into one run: shards, or any other stores of the same plan."""

import contextlib
import heapq
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec import Struct

from negobus.errors import InputError
from negobus_services.language.usage import SPENT, tokens_spent
from negobus_services.packing import surroundings
from negobus_services.playing.cluster.identity import Identity
from negobus_services.playing.cluster.logs import add_to_logs, new_in_logs
from negobus_services.playing.tournament.resume import difference, version_key
from negobus_services.playing.tournament.work import SHARDS, dealt
from negobus_services.runs.classes import is_class
from negobus_services.runs.store import FILE_NAME, ORIGIN, Store, Writer
from negobus_services.runs.store_format import Packed
from negobus_services.runs.submitted import CANNOT_LOAD, forfeits_in

OPEN_AT_ONCE = 100
"""Stores that are read side by side, so that rows are written in the order of their ids, which is quickest."""
IDS_AT_ONCE = 8192
"""One transaction takes a range of so many ids."""


class Merged(Struct, frozen=True):
    """`repeated` rows were there already, and `unequal` of those were not the same as the one that was kept."""

    added: int
    repeated: int
    unequal: int
    planned: int
    missing: int
    missing_ids: list[tuple[int, int]]
    """The first and last id of each of the first few gaps."""
    missing_shards: list[int]
    shards: int


class _Taken(Struct):
    """What a run has taken from one part, beside rows, so that merging again adds nothing twice."""

    tokens: int = 0
    logs: dict[str, int] = {}


def merge(parts: Sequence[Path], out: Path) -> Merged:
    """Add the parts' rows to the run in `out`.

    Nothing is written unless all parts, and `out` if it is a run already, have the same plan and agents.
    """
    others = list({part.resolve(): part for part in parts if part.resolve() != out.resolve()}.values())
    compared = [out, *others] if (out / FILE_NAME).is_file() or not others else others
    with Store(compared[0]) as first:
        identity = _common_identity(first, compared)
        settings, scenarios, played = first.settings, first.scenarios, len(first.plan.scenarios)
    with Writer(out, settings, scenarios) as store:
        if played < len(store.plan.scenarios):
            store.stop_after(played)
        identity.save(store)
        copier = _Copier(store)
        for start in range(0, len(others), OPEN_AT_ONCE):
            with contextlib.ExitStack() as opened:
                some = [opened.enter_context(Store(part)) for part in others[start : start + OPEN_AT_ONCE]]
                for part in some:
                    _take_the_rest(store, part)
                copier.copy(some)
        return copier.report()


def _common_identity(first: Store, folders: Sequence[Path]) -> Identity:
    if first.is_recording or first.settings.single or is_class(first.settings):
        raise InputError(f"{first.folder} is not a tournament: only the parts of one can be merged")
    identity = Identity.of(first)
    unloaded: dict[int, tuple[Path, str]] = {}
    for folder in folders:
        with Store(folder) as part:
            if found := _other_plan(first, part):
                raise InputError(
                    f"{first.folder} is of another tournament than {folder}: {found}. "
                    "Play every shard with the same settings, scenarios and --seed."
                )
            own = Identity.of(part)
            if found := next(identity.differences(own, first.settings), None):
                raise InputError(
                    f"{folder} was played with other agents than the parts before it, from {first.folder} on: "
                    f"{found}. Play the outdated parts again with --replace, and merge into a new --out."
                )
            identity.join(own)
            for team, reason in forfeits_in(part).items() if part.settings.is_contest else ():
                if reason.startswith(CANNOT_LOAD) and version_key(team) not in own.versions:
                    unloaded[team] = folder, reason
    for team, (folder, reason) in unloaded.items():
        # If it played elsewhere, the fault was that machine's, and would cost the team every mark.
        if version_key(team) in identity.versions:
            raise InputError(
                f"{first.settings.entrants[team].title} played in other parts, but forfeited in {folder} ({reason}). "
                "Run that part's command again, which gives the team another try."
            )
    return identity


def _other_plan(first: Store, part: Store) -> str | None:
    """How the first's plan differs from the part's. An agent may have been run from another folder."""
    folders = {entrant.title: entrant.directory for entrant in first.settings.entrants}
    entrants = (msgspec.structs.replace(e, directory=folders.get(e.title)) for e in part.settings.entrants)
    found = difference(
        first, msgspec.structs.replace(part.settings, entrants=tuple(entrants)), part.scenarios
    )
    if found is None and (first.plan.pairings, first.plan.size) != (part.plan.pairings, part.plan.size):
        found = "it plays other line-ups, or it stopped early elsewhere"
    return found


def _take_the_rest(store: Writer, part: Store) -> None:
    """The part's logs, the tokens that it spent, and where its scenarios came from."""
    key = f"merged from {part.meta('id')}"
    was = store.meta_as(key, _Taken)
    now = _Taken(max(was.tokens, tokens_spent(part)), dict(was.logs))
    add_to_logs(store.folder, new_in_logs(part.folder, now.logs))
    if now.tokens > was.tokens:
        store.set_meta(SPENT, str(tokens_spent(store) + now.tokens - was.tokens))
    if now != was:
        store.set_meta(key, msgspec.json.encode(now).decode())
    for key in (ORIGIN, surroundings.KEY, SHARDS):
        if store.meta(key) is None and (value := part.meta(key)) is not None:
            store.set_meta(key, value)


class _Copier:
    def __init__(self, store: Writer) -> None:
        self._store, self._size = store, store.plan.size
        self._stored = bytearray(self._size)
        for id in store.ids():
            self._stored[id] = True
        self._added = self._repeated = self._unequal = 0

    def copy(self, parts: Sequence[Store]) -> None:
        for start in range(0, self._size, IDS_AT_ONCE):
            stop = min(start + IDS_AT_ONCE, self._size)
            rows = heapq.merge(*(part.packed(start, stop) for part in parts), key=attrgetter("id"))
            self._store.add_packed(filter(self._is_new, rows))

    def _is_new(self, packed: Packed) -> bool:
        if not self._stored[packed.id]:
            self._stored[packed.id] = True
            self._added += 1
            return True
        self._repeated += 1
        (kept,) = self._store.packed(packed.id, packed.id + 1)
        if kept.row != packed.row and self._store.settings.carry_memory:
            raise InputError(
                f"two parts hold negotiation {packed.id} with different results, so its series would mix two "
                "memories. Merge only parts that do not overlap, into a new --out."
            )
        self._unequal += kept.row != packed.row
        return False

    def report(self) -> Merged:
        missing, shards = self._stored.count(False), int(self._store.meta(SHARDS) or 0)
        lacking = {
            place % shards + 1
            for place, ids in enumerate(dealt(self._store.plan) if missing and shards else ())
            if not all(map(self._stored.__getitem__, ids))
        }
        counts = self._added, self._repeated, self._unequal
        return Merged(*counts, self._size, missing, list(self._gaps()), sorted(lacking), shards)

    def _gaps(self, most: int = 8) -> Iterator[tuple[int, int]]:
        stop = 0
        while most and (start := self._stored.find(False, stop)) >= 0:
            stop = found if (found := self._stored.find(True, start)) >= 0 else self._size
            most -= 1
            yield start, stop - 1
