"""What a generated scenario says of its seed.

The seed rebuilds every side's preferences. A long one is therefore written nowhere in the scenario. A short one is
no secret, as anyone can try them all, so the description names it. No seat is told that part.
"""

import re
import secrets

from negobus_schemas.scenario import Scenario

SECRET_BITS = 128
GUESSABLE_BELOW = 2**64

_NAMED_SEED = re.compile(r"; number \d+ of seed (\d{1,200})(?=\.)")


def secret_seed() -> int:
    return secrets.randbits(SECRET_BITS)


def describe(style: str, index: int, seed: int) -> str:
    return f"{style}; number {index} of seed {seed}." if seed < GUESSABLE_BELOW else f"{style}."


def guessable_seed(scenario: Scenario) -> int | None:
    named = _NAMED_SEED.search(scenario.description)
    return int(named[1]) if named and int(named[1]) < GUESSABLE_BELOW else None


def story_of(scenario: Scenario) -> str:
    """The scenario's description without its seed, for a seat to read."""
    return _NAMED_SEED.sub("", scenario.description)
