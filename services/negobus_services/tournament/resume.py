"""Checks that a command which resumes a run has that run's settings, scenarios and agents."""

import shlex
from collections.abc import Iterable, Sequence

import msgspec

from negobus.errors import InputError
from negobus_agents.versions import plays_the_same
from negobus_schemas.scenario import Scenario
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import digest
from negobus_services.runs.settings import Settings, flag
from negobus_services.runs.store import Store, Writer


def check_same_run(store: Store, settings: Settings, scenarios: Sequence[Scenario]) -> None:
    """Raise InputError at the first difference. A command that gives no seed takes the stored one."""
    stored = store.settings
    settings = msgspec.json.decode(msgspec.json.encode(settings), type=Settings)
    if stored.single != settings.single:
        raise _refusal(store, "it was made by " + ("`play`" if stored.single else "`tournament`"))
    for field in Settings.__struct_fields__:
        was, now = getattr(stored, field), getattr(settings, field)
        if was == now or (field == "seed" and now is None):
            continue
        if field == "entrants":
            raise _refusal(store, f"its agents are {_listed(was)}, not {_listed(now)}")
        raise _refusal(store, f"it has {flag(field)} {_shown(was)}, not {_shown(now)}")
    names, stored_names = [s.name for s in scenarios], [s.name for s in store.scenarios]
    if names != stored_names:
        odd = sorted(set(names) ^ set(stored_names))
        raise _refusal(store, f"its scenarios differ in {', '.join(odd[:5]) or 'their order'}")
    for was, now in zip(store.scenarios, scenarios, strict=True):
        if digest(was) != digest(now):
            raise _refusal(store, f"the scenario {now.name} has changed since")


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


def changed_agents(store: Store, entrants: Iterable[int]) -> InputError:
    titles = [store.settings.entrants[entrant].title for entrant in sorted(entrants)]
    who, whose = (
        (f"agent {titles[0]} has", "its")
        if len(titles) == 1
        else (f"agents {', '.join(titles)} have", "their")
    )
    refusal = _refusal(store, f"the {who} changed since")
    if store.settings.single:
        return refusal
    flags = " ".join(f"--replace {shlex.quote(title)}" for title in titles)
    return InputError(f"{refusal} To play only {whose} negotiations again, add {flags}.")


def _refusal(store: Store, difference: str) -> InputError:
    return InputError(
        f"{store.folder} holds another run: {difference}. Undo that to resume, or choose a new --out."
    )


def _listed(entrants: Sequence[Entrant]) -> str:
    return ", ".join(e.typed + (f" in {e.directory}" if e.directory else "") for e in entrants)


def _shown(value: object) -> str:
    return "unset" if value is None else msgspec.json.encode(value).decode()
