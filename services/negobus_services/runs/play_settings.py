"""The settings of play: how each negotiation of a run is played, whoever takes part."""

from typing import Annotated

from msgspec import Struct

from negobus.agent.terms import DEFAULT_STEPS
from negobus.errors import InputError
from negobus.preferences.validation import MAX_NUMBER
from negobus_schemas.limits import MAX_RANKING, MAX_STEPS
from negobus_schemas.play import Rules, Terms
from negobus_schemas.rule_sets import RULE_SETS, rule_sets_with
from negobus_services.runs.flags import Flag, flag

MAX_SECONDS = 10**7


class PlaySettings(Struct, frozen=True, kw_only=True):
    """A field that is added here is taken by `play`, `tournament`, a settings file and `negobus.run`.

    It is also stored, compared when a run resumes, and sent to the referee if `Terms` has a field of its name.
    Its default must be how earlier runs were played, because their stores do not name it. An earlier release
    would ignore it, so raise `store.FORMAT` if that release would then score or replay a run wrongly.
    """

    rules: Annotated[Rules, Flag(f"What agents know: {', '.join(RULE_SETS)}. By default private.", "R")] = (
        "private"
    )
    steps: Annotated[
        int | tuple[int, int] | None,
        Flag(f"The step limit (default {DEFAULT_STEPS}), or LOW..HIGH to draw it log-uniformly.", "N"),
    ] = None
    seconds: Annotated[float | None, Flag("The time limit.", "S")] = None
    turns: Annotated[int | None, Flag("The limit on the turns of all seats together.", "N")] = None
    end_chance: Annotated[float, Flag("The chance that play ends after each move, unannounced.", "P")] = 0.0
    talk: Annotated[bool, Flag("Allow turns that hold only words.")] = False
    turn_seconds: Annotated[float, Flag("The time allowed for one turn (default 30).", "S")] = 30.0
    start_seconds: Annotated[float, Flag("The time allowed to get ready (default 60).", "S")] = 60.0
    ranking: Annotated[int | None, Flag("Outcomes in each ranking, under uncertain rules.", "N")] = None
    elicitation_cost: Annotated[float | None, Flag("The fee for a question to the user.", "C")] = None
    fresh_reservations: Annotated[bool, Flag("Draw new reservation values for each negotiation.")] = False
    reveal_names: Annotated[bool, Flag("Tell each agent its opponents' names.")] = False
    no_text: Annotated[bool, Flag("Drop the text that agents send with their moves.")] = False

    def step_range(self) -> tuple[int, int] | None:
        """The lowest and highest step limit that a negotiation can get. None if only time or turns limit it."""
        if self.steps is None and self.turns is not None:
            return None
        if self.steps is None:
            return (DEFAULT_STEPS, DEFAULT_STEPS) if self.seconds is None else None
        return (self.steps, self.steps) if isinstance(self.steps, int) else self.steps

    def terms(self, steps: int | None) -> Terms:
        """The terms of a negotiation that drew this step limit."""
        shared = {name: getattr(self, name) for name in Terms.__struct_fields__ if hasattr(self, name)}
        shared["steps"] = steps
        return Terms(**shared)

    def check(self, seats: int) -> None:
        if self.rules not in RULE_SETS:
            raise InputError(f"--rules must be one of {', '.join(RULE_SETS)}, not {self.rules!r}")
        if seats > 2 and RULE_SETS[self.rules].needs_two_seats:
            others = " or ".join(rule_sets_with(needs_two_seats=False))
            raise InputError(f"{self.rules} rules are for two seats, not {seats}: use --rules {others}")
        self._check_limits()
        if self.turns is not None and not 1 <= self.turns <= MAX_STEPS * seats:
            raise InputError(f"--turns must be from 1 to {MAX_STEPS * seats:,}, not {self.turns}")
        if not 0 <= self.end_chance <= 1:
            raise InputError(f"--end-chance must be from 0 to 1, not {self.end_chance:g}")
        self._check_user()

    def _check_limits(self) -> None:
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
