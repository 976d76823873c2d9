"""Unpacks a bundle into a run's folder, and compares what was played there with what the bundle holds."""

import math
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from negobus.errors import InputError
from negobus_agents.versions import plays_the_same
from negobus_services.bundles.archive import FILES, Bundle
from negobus_services.bundles.cleaning import kind_of_fault
from negobus_services.packing.pack import inside
from negobus_services.packing.packages import Difference
from negobus_services.playing.starting.runner import RunRequest
from negobus_services.playing.starting.setup import Setup
from negobus_services.playing.tournament.resume import version_key
from negobus_services.runs.folders import discard
from negobus_services.runs.plan import Plan
from negobus_services.runs.store import FILE_NAME, Store, Writer

DIGEST_KEY = "bundle"
FORFEIT_AFTER = 60.0
"""For a run in which an entrant forfeited. Without it, that entrant would stop the run."""
TOLERANCE = 1e-9
"""Another processor, or another build of numpy, may round a sum in another way."""
_NOT_PLAYED = {"held_up"}
"""The keys of a row that tell of the machine."""


class RowDifference(Struct, frozen=True):
    """`was` and `now` hold the keys that differ, or are None where one side has no such row."""

    id: int
    scenario: str
    agents: list[str]
    was: dict[str, Any] | None
    now: dict[str, Any] | None


def check_folder(bundle: Bundle, out: Path) -> None:
    """Refuse an `out` unless it is new or empty, or holds an earlier try with this bundle, to be resumed."""
    if (out / FILE_NAME).is_file():
        with Store(out) as store:
            if store.meta(DIGEST_KEY) == bundle.digest:
                return
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} holds something other than this bundle's run: choose a new or empty --out")


def unpacked(bundle: Bundle, out: Path, no_sandbox: bool = False) -> RunRequest:
    """What plays the bundle's run in `out`. Files that an earlier try unpacked stay as they are."""
    check_folder(bundle, out)
    manifest, files = bundle.manifest, out.resolve() / FILES

    def place(name: str | None) -> str | None:
        return None if name is None else str(inside(files, name))

    setup = Setup.from_flat(
        model=place(manifest.predictor_model),
        submissions=place(manifest.submissions),
        memory=manifest.memory,
        no_sandbox=no_sandbox,
        forfeit_after=FORFEIT_AFTER if manifest.has_forfeits and not manifest.submissions else None,
    )
    setup.teams.check()
    if not (out / FILE_NAME).exists():
        _unpack(bundle, out)
    with Store(out) as store:
        return RunRequest(
            settings=store.settings,
            scenarios=store.scenarios,
            setup=setup,
            out=out,
            origin={"submissions": setup.teams.submissions, "memory": manifest.memory}
            if manifest.submissions
            else {},
            import_path=[str(inside(files, name)) for name in manifest.import_path],
        )


def _unpack(bundle: Bundle, out: Path) -> None:
    """A store can be made only in an empty folder, so it comes first, and is then told where the entrants are."""
    pack, existed = bundle.pack(), out.exists()
    Plan(bundle.settings, bundle.scenarios)
    store = Writer(out, bundle.settings, bundle.scenarios)
    try:
        with store:
            entrants, _ = pack.unpack(out / FILES)
            settings = replace(bundle.settings, entrants=tuple(entrants))
            store.replan(settings, bundle.scenarios, {DIGEST_KEY: bundle.digest})
            store.confirm()
    except BaseException:
        discard(out / FILE_NAME, [FILES], keep_folder=existed)
        raise


def other_rows(bundle: Bundle, store: Store) -> Iterator[RowDifference]:
    """The rows that differ from the bundle's. Keys that a later release has added to rows are not compared."""
    for was, row in zip_longest(bundle.rows(), store.rows()):
        now: Any = None if row is None else msgspec.json.decode(msgspec.json.encode(row))
        either = was or now
        if was and now:
            if now["fault"]:
                now["fault"]["reason"] = kind_of_fault(now["fault"]["reason"])
            keys = [key for key in was if key not in _NOT_PLAYED and not _same(was[key], now.get(key))]
            was, now = {key: was[key] for key in keys}, {key: now.get(key) for key in keys}
        if was or now:
            yield RowDifference(either["id"], either["scenario"], either["agents"], was, now)


def other_players(bundle: Bundle, store: Store) -> Iterator[Difference]:
    """The entrants and the predictor's models that have played in another version."""
    titles = {version_key(index): entrant.title for index, entrant in enumerate(bundle.settings.entrants)}
    for key, was in bundle.manifest.versions.items():
        if not plays_the_same(was, (now := store.meta(key)) or ""):
            yield Difference(titles.get(key, key.replace("_", " ")), was, now)


def _same(was: Any, now: Any) -> bool:
    match was, now:
        case (float(), float()):
            return math.isclose(was, now, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        case (list(), list()):
            return len(was) == len(now) and all(map(_same, was, now))
        case (dict(), dict()):
            return was.keys() == now.keys() and all(_same(was[key], now[key]) for key in was)
    return bool(was == now)
