"""Checks the terms and the seats of play in this process. In a run, the settings and the roster do that."""

from numbers import Integral, Real

from negobus.agent.base import Agent
from negobus.errors import InputError
from negobus_schemas.limits import MAX_SEATS, MAX_STEPS
from negobus_schemas.play import Terms
from negobus_schemas.rule_sets import RULE_SETS

DEFAULT_STEPS = 100


class _NotGiven(int):
    """A step limit that the caller did not ask for, so that a limit on the turns takes its place."""


STEPS_UNLESS_TURNS = _NotGiven(DEFAULT_STEPS)


def checked_terms(rules: str, steps: int, talk: bool, turns: int | None, end_chance: float) -> Terms:
    """The `Terms` of these keywords.

    As on the command line, the default step limit applies only where the turns are not limited.
    """
    for name, limit in (("steps", steps), ("turns", 1 if turns is None else turns)):
        if not (isinstance(limit, Integral) and 1 <= limit <= MAX_STEPS):
            raise InputError(f"{name} must be a whole number from 1 to {MAX_STEPS:,}, not {limit!r}")
    if not (isinstance(end_chance, Real) and 0 <= end_chance <= 1):
        raise InputError(f"end_chance must be from 0 to 1, not {end_chance!r}")
    step_limit = None if turns and isinstance(steps, _NotGiven) else int(steps)
    return Terms(rules, step_limit, talk=bool(talk), turns=turns and int(turns), end_chance=float(end_chance))


def check_seats(agent: type[Agent], name: str, rules: str, seats: int) -> None:
    """Refuse a number of seats that the agent, or the rules, cannot play."""
    if not 2 <= seats <= MAX_SEATS:
        raise InputError(f"a negotiation has from 2 to {MAX_SEATS} seats, not {seats}")
    if seats > 2 and RULE_SETS[rules].needs_two_seats:
        raise InputError(f"{rules} rules are for two seats, not {seats}")
    if seats > 2 and not agent.multilateral:
        raise InputError(
            f"{name} plays only with two seats, not {seats}: its class does not set multilateral = True"
        )
