"""What a run plays. The same settings and scenarios give the same rows, wherever they are run."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from negobus.errors import InputError
from negobus.preferences.validation import MAX_NUMBER
from negobus_schemas.limits import MAX_RANKING, MAX_STEPS
from negobus_schemas.play import Rules
from negobus_schemas.rule_sets import RULE_SETS
from negobus_services.runs.entrants import Entrant

DEFAULT_STEPS = 100
MAX_SECONDS = 10**7

S = TypeVar("S", bound=Struct)


class Settings(Struct, frozen=True, kw_only=True):
    """With `single`, the first entrant opens with the first profile, and that is the only negotiation.

    `steps` is a limit, or a range from which each negotiation draws one log-uniformly. `focus` holds titles
    or names of entrants.
    """

    entrants: tuple[Entrant, ...]
    single: bool = False
    focus: tuple[str, ...] = ()
    repeats: int = 1
    self_play: bool = False
    fixed_profiles: bool = False
    rules: Rules = "private"
    steps: int | tuple[int, int] | None = None
    seconds: float | None = None
    turn_seconds: float = 30.0
    start_seconds: float = 60.0
    ranking: int | None = None
    elicitation_cost: float | None = None
    fresh_reservations: bool = False
    reveal_names: bool = False
    seed: int | None = None

    def step_range(self) -> tuple[int, int] | None:
        if self.steps is None:
            return (DEFAULT_STEPS, DEFAULT_STEPS) if self.seconds is None else None
        return (self.steps, self.steps) if isinstance(self.steps, int) else self.steps

    def in_focus(self, entrant: Entrant) -> bool:
        return entrant.title in self.focus or entrant.name in self.focus

    def check(self) -> None:
        if self.rules not in RULE_SETS:
            raise InputError(f"--rules must be one of {', '.join(RULE_SETS)}, not {self.rules!r}")
        low, high = self.step_range() or (1, 1)
        if not 1 <= low <= high <= MAX_STEPS:
            shown = low if low == high else f"{low}..{high}"
            raise InputError(
                f"--steps must be from 1 to {MAX_STEPS:,}, or a rising range of those, not {shown}"
            )
        for name in ("seconds", "turn_seconds", "start_seconds"):
            value = getattr(self, name)
            if value is not None and not 0 < value <= MAX_SECONDS:
                raise InputError(f"{flag(name)} must be above 0 and at most {MAX_SECONDS:,}, not {value:g}")
        if self.repeats < 1:
            raise InputError(f"--repeats must be at least 1, not {self.repeats}")
        self._check_user()
        if not self.single:
            self._check_field()

    def _check_user(self) -> None:
        for name in ("ranking", "elicitation_cost"):
            if getattr(self, name) is not None and not RULE_SETS[self.rules].has_user:
                raise InputError(f"{flag(name)} applies only to a user who is asked: add --rules uncertain")
        if self.ranking is not None and not 2 <= self.ranking <= MAX_RANKING:
            raise InputError(f"--ranking must be from 2 to {MAX_RANKING:,}, not {self.ranking}")
        if self.elicitation_cost is not None and not 0 <= self.elicitation_cost <= MAX_NUMBER:
            raise InputError(
                f"--elicitation-cost must be from 0 to {MAX_NUMBER:g}, not {self.elicitation_cost:g}"
            )

    def _check_field(self) -> None:
        if len(self.entrants) < (1 if self.self_play else 2):
            raise InputError(
                "a tournament needs at least two agents, or one with --self-play: add --agent NAME"
            )
        titles = Counter(entrant.title for entrant in self.entrants)
        for title, count in titles.items():
            if count > 1:
                raise InputError(f"{title!r} is entered {count} times: give each entry its own LABEL=")
        for name in self.focus:
            if not any(name in (entrant.title, entrant.name) for entrant in self.entrants):
                raise InputError(f"--focus {name!r} is not an entrant; they are {', '.join(titles)}")


def flag(field: str) -> str:
    return "--" + field.replace("_", "-")


def build(kind: type[S], values: Mapping[str, Any]) -> S:
    """The Struct made from those of the values that it has a field for, each checked against its type."""
    try:
        return msgspec.convert({k: v for k, v in values.items() if k in kind.__struct_fields__}, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"a setting is wrong: {error}".replace("`$.", "`")) from None
