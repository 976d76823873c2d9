"""Turns what a user asks for into assignments. They hold no preferences, unless the user discloses a profile."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from negobus.errors import InputError
from negobus.preferences.validation import check_scenario
from negobus.rules.negotiation import Negotiation
from negobus_schemas.limits import MAX_KEY, MAX_SEED
from negobus_schemas.play import Terms
from negobus_schemas.requests import Assign, Group, Seat
from negobus_schemas.scenario import Profile, Scenario
from negobus_schemas.topics import NAME, NAME_RULE

DEFAULT_STEPS = 20
_TERMS = [name for name in Terms.__struct_fields__ if name not in ("quorum", "vetoes")]
_OF_THE_ASSIGNMENT = ("attempt", "grace", "pace", "drop_text", "show_text")


class Public(NamedTuple):
    """A scenario as it is sent, and the id under which a referee remembers it."""

    scenario: Scenario
    id: str


@lru_cache(maxsize=64)
def public(scenario: Scenario, seats: int, own_seat: int, disclose: tuple[str, ...]) -> Public:
    """The scenario without the preferences that are not disclosed.

    A firm's own file may have only its own profile, which then takes `own_seat`. The other sides get plain names.
    """
    names = [profile.name for profile in scenario.profiles]
    if unknown := [name for name in disclose if name not in names]:
        raise InputError(
            f"{scenario.name} has no profile {unknown[0]!r} to disclose: it has {', '.join(names)}"
        )
    profiles = [
        replace(profile, story=UNSET) if profile.name in disclose else Profile(profile.name)
        for profile in scenario.profiles
    ]
    others = [Profile(f"side {seat}") for seat in range(seats)]
    if len(profiles) == 1:
        profiles = [*others[:own_seat], *profiles, *others[own_seat + 1 :]]
    sent = replace(scenario, profiles=(*profiles, *others[len(profiles) :]), description="")
    check_scenario(sent, may_be_private=True)
    return Public(sent, hashlib.sha256(msgspec.json.encode(sent)).hexdigest()[:24])


def assignment(
    key: str, sent: Public, agents: Sequence[str], group: Group | None, settings: Mapping[str, Any]
) -> Assign:
    """The `assign` message for one negotiation.

    It makes the referee's checks here, so that an order with one bad part opens none of its negotiations.
    """
    if unknown := [name for name in settings if name not in (*_TERMS, *_OF_THE_ASSIGNMENT)]:
        raise InputError(f"{unknown[0]} is no setting: they are {', '.join((*_TERMS, *_OF_THE_ASSIGNMENT))}")
    for name in agents:
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise InputError(f"the agent's name {name!r:.80} must be {NAME_RULE}")
    if len(set(agents)) < len(agents):
        raise InputError(f"each seat needs an agent of its own, not {', '.join(agents)}")
    check_key(key)
    terms = {name: settings[name] for name in _TERMS if name in settings}
    if not terms.keys() & {"steps", "seconds", "turns"}:
        terms["steps"] = DEFAULT_STEPS
    fields = {name: settings[name] for name in _OF_THE_ASSIGNMENT if name in settings}
    fields |= {"key": key, "seats": (), "terms": terms, "group": group and msgspec.structs.asdict(group)}
    try:
        checked = msgspec.convert(fields, Assign)
    except msgspec.ValidationError as error:
        raise InputError(f"a setting is wrong: {error}") from None
    seats = tuple(
        Seat(name, secrets.randbelow(MAX_SEED), user_seed=secrets.randbelow(MAX_SEED)) for name in agents
    )
    _check_rules(sent.scenario, len(seats), checked.terms)
    return replace(checked, seats=seats, scenario=sent.scenario, scenario_id=sent.id)


def check_key(key: object) -> None:
    if not (isinstance(key, str) and 1 <= len(key) <= MAX_KEY and key.isprintable()):
        raise InputError(f"a key is printable text of 1 to {MAX_KEY} characters, not {key!r:.80}")


@lru_cache(maxsize=64)
def _check_rules(scenario: Scenario, seats: int, terms: Terms) -> None:
    Negotiation(scenario, [Seat("")] * seats, terms)
