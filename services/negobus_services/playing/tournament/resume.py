"""Checks that a command which resumes a run has that run's settings, scenarios and agents."""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec

from negobus.errors import InputError
from negobus.wording import listed
from negobus_agents.versions import plays_the_same
from negobus_schemas.scenario import Scenario
from negobus_services.runs.flags import flag
from negobus_services.runs.plan import digest
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import Store, Writer, decode_settings

MOST_LISTED = 8
_listed = partial(listed, most=MOST_LISTED)
VOID_SITTINGS = "void sittings"
"""How many times the run had been started when its ids last changed meaning. Older results are ignored."""


class OtherRun(InputError):
    def __init__(self, store: Store, difference: str) -> None:
        advice = "Choose" if store.settings.single else "Undo that to resume, or choose"
        super().__init__(f"{store.folder} holds another run: {difference}. {advice} a new --out.")


def as_stored(store: Store, settings: Settings) -> Settings:
    """The settings as the store would read them back. They take its seed and kept line-ups, if they have none."""
    asked, stored = decode_settings(msgspec.json.encode(settings.flat())), store.settings
    return asked.changed(
        seed=stored.seed if asked.seed is None else asked.seed,
        kept_lineups=asked.flat()["kept_lineups"] or stored.flat()["kept_lineups"],
        kept_draws=stored.kept_draws,
    )


def follow_moved_folders(store: Writer, settings: Settings) -> None:
    """Let each entrant whose `directory` is gone work in the one that `settings` gives it.

    The change is undone unless play begins. The agent's files are still compared with the stored ones, so only the
    same agent can play from the new folder.
    """
    asked = {entrant.title: entrant.directory for entrant in settings.entrants}
    was = store.settings
    entrants = tuple(
        msgspec.structs.replace(entrant, directory=asked[entrant.title])
        if entrant.directory and entrant.title in asked and not Path(entrant.directory).exists()
        else entrant
        for entrant in was.entrants
    )
    if entrants != was.entrants:
        store.replan(msgspec.structs.replace(was, entrants=entrants), store.scenarios, {})


def check_same_run(store: Store, settings: Settings, scenarios: Sequence[Scenario]) -> None:
    if found := difference(store, settings, scenarios):
        raise OtherRun(store, found)


def difference(store: Store, settings: Settings, scenarios: Sequence[Scenario]) -> str | None:
    """The first way in which the stored run is not the one asked for, in words."""
    if found := changed_setting(store.settings, as_stored(store, settings), settings.flat()):
        return found
    names, stored_names = [s.name for s in scenarios], [s.name for s in store.scenarios]
    if names != stored_names:
        return f"its scenarios differ in {_listed(sorted(set(names) ^ set(stored_names))) or 'their order'}"
    for was, now in zip(store.scenarios, scenarios, strict=True):
        if digest(was) != digest(now):
            return f"the scenario {now.name} has changed since"
    return None


def changed_setting(stored: Settings, asked: Settings, names: Iterable[str]) -> str | None:
    """The first of these settings that differs, in words."""
    if stored.single != asked.single:
        return "it was made by " + ("`play`" if stored.single else "`tournament`")
    stored_values, asked_values = stored.flat(), asked.flat()
    for name in names:
        was, now = stored_values[name], asked_values[name]
        if was == now:
            continue
        if name in ("entrants", "opponents"):
            return _changed_entrants(stored, asked)
        if name in ("games", "kept_lineups"):
            return f"it has other {name}"
        return f"it has {flag(name)} {_shown(was)}, not {_shown(now)}"
    return None


def version_key(entrant: int) -> str:
    return f"version of entrant {entrant}"


def is_same_agent(store: Writer, entrant: int, version: str) -> bool:
    """Whether this is the version that the entrant first connected with. The first is recorded."""
    key = version_key(entrant)
    stored = store.meta(key)
    same = stored is None or plays_the_same(stored, version)
    if same and stored != version:
        store.set_meta(key, version)
    return same


def changed_agents(
    store: Store, entrants: Collection[int], parts: Mapping[int, Collection[str]] | None = None
) -> InputError:
    """`parts` names what has changed in each entrant, where that is known."""
    changed = [store.settings.entrants[entrant] for entrant in sorted(entrants)]
    titles = [entrant.title for entrant in changed]
    names = {name for names in (parts or {}).values() for name in names}
    # A label hides the file that has changed, such as a prompt.
    names = names or {msgspec.structs.replace(e, label=None, params={}).name for e in changed if e.label}
    who, whose = (
        (f"agent {titles[0]} has", "its")
        if len(titles) == 1
        else (f"agents {', '.join(titles)} have", "their")
    )
    refusal = OtherRun(store, f"the {who} changed since" + (f" ({_listed(sorted(names))})" if names else ""))
    if store.settings.single:
        return refusal
    flags = " ".join(f"--replace {shlex.quote(title)}" for title in titles)
    return InputError(f"{refusal} To play only {whose} negotiations again, add {flags}.")


def _changed_entrants(stored: Settings, asked: Settings) -> str:
    def of_role(settings: Settings, opponents: bool) -> list[str]:
        return [e.described for e in settings.entrants if (e.title in settings.opponents) == opponents]

    for role in ("agents", "opponents"):
        was, now = (of_role(settings, role == "opponents") for settings in (stored, asked))
        if was == now:
            continue
        if len(was) + len(now) > MOST_LISTED and set(was) != set(now):
            return f"its {role} differ in {_listed(sorted(set(was) ^ set(now)))}"
        return f"its {role} are {_listed(was) or 'none'}, not {_listed(now) or 'none'}"
    return "its entrants are in another order"


def _shown(value: object) -> str:
    return "unset" if value is None else msgspec.json.encode(value).decode()
