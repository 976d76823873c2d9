"""What `negobus scenario show` finds out, and how it prints it."""

import math
from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np
from rich.table import Table

from negobus.errors import InputError, place
from negobus.files import plain_text
from negobus.preferences.domain import REAL_POINTS, Domain
from negobus.preferences.multilateral import front_of
from negobus.preferences.units import written
from negobus.preferences.utility import Utility
from negobus.wording import brief
from negobus_schemas.scenario import Additive, DiscreteIssue, IntegerIssue, Issue, Outcome, Scenario, Value
from negobus_services.analysis.scenario.support import Support
from negobus_services.system import output
from negobus_services.system.output import plain

SHOWN_VALUES = 8
BEST_THAT_PASSES = "Best that passes"


class Description:
    """The issues and the profiles, which is all that can be said of one side's own file."""

    def __init__(self, scenario: Scenario, outcomes: Sequence[str] = ()) -> None:
        self.scenario = scenario
        self.domain = Domain(scenario.issues)
        self.asked = [self._outcome(text) for text in outcomes]
        self.utilities = [Utility(self.domain, profile.known_utility) for profile in scenario.profiles]

    def amount(self, utility: float) -> str:
        return written(utility, self.scenario.unit, "z.3f")

    def pair(self, outcome: Outcome) -> list[float]:
        return [utility(outcome) for utility in self.utilities]

    def describe(self, outcome: Outcome) -> str:
        return ", ".join(
            f"{plain(name)}: {_value(value)}" for name, value in self.domain.named(outcome).items()
        )

    def as_json(self) -> dict[str, object]:
        profiles = self.scenario.profiles
        return {
            "scenario": self.scenario.name,
            "profiles": [profile.name for profile in profiles],
            "issues": self.scenario.issues,
            "unit": self.scenario.unit or None,
            "agreement": self.scenario.agreement or None,
            "outcomes": self.domain.size,
            "reservation": [profile.reservation for profile in profiles],
            "discount": [profile.discount for profile in profiles],
            "offer_discount": [profile.offer_discount or 1.0 for profile in profiles],
            "ranking": [profile.ranking for profile in profiles],
            "elicitation_cost": [profile.elicitation_cost for profile in profiles],
            "utilities": [self.pair(outcome) for outcome in self.asked],
        }

    def print(self) -> None:
        scenario, size = self.scenario, self.domain.size
        output.show(scenario.name, style="bold")
        output.show(*scenario.description.splitlines())
        self._print_findings(f"{size:,}" if size < 10**15 else f"about 10^{math.log10(size):.0f}")
        for table in (self._issues(), self._profiles(), self._points()):
            if table.rows:
                output.out.print()
                output.out.print(table, soft_wrap=False)

    def _print_findings(self, outcomes: str) -> None:
        output.show(f"Outcomes: {outcomes}. It has only one side, so it is for a private seat.")

    def _outcome(self, text: str) -> Outcome:
        with place(f"--outcome {brief(text)}"):
            try:
                given = msgspec.json.decode(text, type=dict[str, Value | bool] | list[Value | bool])
            except (ValueError, msgspec.DecodeError) as error:
                raise InputError(f'it must be JSON such as {{"issue": "value"}}: {error}') from None
            if isinstance(given, list):
                if len(given) != len(self.domain.names):
                    return self.domain.outcome(given)
                given = dict(zip(self.domain.names, given, strict=True))
            listed = dict(zip(self.domain.names, self.domain.positions, strict=True))
            given = {name if name in listed else plain_text(name): value for name, value in given.items()}
            return self.domain.outcome({name: _as_listed(v, listed.get(name)) for name, v in given.items()})

    def _table(self, first: str, *last: str, each: str = "") -> Table:
        table = Table(box=None, pad_edge=False)
        table.add_column(first, overflow="fold")
        for profile in self.scenario.profiles:
            table.add_column(plain(profile.name) + each, justify="right", overflow="fold")
        for header in last:
            table.add_column(header, overflow="fold")
        return table

    def _issues(self) -> Table:
        table = self._table("issue", "values", each="\nat stake" if self.scenario.unit else "\nweight")
        for position, issue in enumerate(self.scenario.issues):
            table.add_row(
                plain(issue.name), *(self._importance(u, position) for u in self.utilities), _values(issue)
            )
        return table

    def _importance(self, utility: Utility, issue: int) -> str:
        """The issue's weight or, where there is a unit, the gap between its best value and its worst."""
        if not isinstance(utility.spec, Additive):
            return "-"
        if self.scenario.unit:
            return plain(self.amount(float(np.ptp(utility.worth(issue, utility.codes(issue))))))
        return f"{utility.spec.terms[issue].weight:.3f}"

    def _profiles(self) -> Table:
        table, profiles = self._table("profile"), self.scenario.profiles
        kinds = (
            "additive" if isinstance(p.known_utility, Additive) else f"{len(p.known_utility.boxes)} boxes"
            for p in profiles
        )
        table.add_row("utility", *kinds)
        table.add_row(
            "worst to best",
            *(plain(f"{self.amount(u.minimum)} to {self.amount(u.maximum)}") for u in self.utilities),
        )
        table.add_row(
            "reservation value",
            *("none" if p.reservation is None else plain(self.amount(p.reservation)) for p in profiles),
        )
        table.add_row("discount", *(f"{p.discount:g}" if p.discount < 1 else "none" for p in profiles))
        if any(profile.offer_discount for profile in profiles):
            table.add_row("discount for each offer", *(f"{p.offer_discount or 1:g}" for p in profiles))
        if any(profile.ranking or profile.elicitation_cost for profile in profiles):
            table.add_row("outcomes ranked", *(str(profile.ranking or "-") for profile in profiles))
            table.add_row("elicitation cost", *(f"{profile.elicitation_cost:g}" for profile in profiles))
        return table

    def _points(self) -> Table:
        table = self._table("point", "outcome")
        for number, outcome in enumerate(self.asked, 1):
            table.add_row(f"--outcome {number}", *self._amounts(outcome), self.describe(outcome))
        return table

    def _amounts(self, outcome: Outcome) -> list[str]:
        return [plain(self.amount(utility)) for utility in self.pair(outcome)]


class Summary(Description):
    """Adds what takes two sides or more: the Pareto front, its landmarks, and what would pass."""

    def __init__(self, scenario: Scenario, outcomes: Sequence[str] = ()) -> None:
        super().__init__(scenario, outcomes)
        self.front = front_of(self.utilities)
        self.floor = [profile.reservation or 0.0 for profile in scenario.profiles]
        self.landmarks = {
            "Nash": self.front.nash(self.floor),
            "Kalai": self.front.kalai(self.floor),
            "Maximum welfare": self.front.max_welfare(),
        }
        self.support = Support(scenario, self.utilities)
        self.may_outvote = bool(scenario.agreement and scenario.agreement.quorum < len(scenario.profiles))
        """Whether a deal can pass over an objection."""

    @cached_property
    def marked(self) -> dict[str, Outcome | None]:
        """The outcomes to point out, by name. One that does not exist is None."""
        marked = {name: None if i is None else self.front.outcome(i) for name, i in self.landmarks.items()}
        # Over a price every outcome has the same sum. The one to show is one that both sides would take.
        nash, most = self.point("Nash"), self.point("Maximum welfare")
        if self.scenario.unit and nash and most and math.isclose(sum(nash), sum(most), rel_tol=1e-12):
            marked["Maximum welfare"] = marked["Nash"]
        if self.may_outvote and self.domain.listable:
            marked[BEST_THAT_PASSES] = self.support.best_that_passes()
        return marked

    @property
    def vote_rule(self) -> str:
        """What a deal needs, and how the marked points bear on it. Empty if there is no vote."""
        if not (agreement := self.scenario.agreement):
            return ""
        vetoes = f", including those of {', '.join(agreement.vetoes)}" if agreement.vetoes else ""
        rule = f"A deal needs the votes of {agreement.quorum} of the {len(self.utilities)} sides{vetoes}."
        return rule + self.may_outvote * (
            " Here a side votes for whatever meets its reservation value. The Nash and Kalai points are among the "
            "outcomes that all would vote for, and the Pareto front and the maximum welfare take no account of votes."
        )

    def vote_on(self, outcome: Outcome) -> str:
        against = [self.scenario.profiles[side].name for side in self.support.against(outcome)]
        result = "passes" if self.support.passes(outcome) else "fails"
        return f"{result}; against: {', '.join(against)}" if against else "passes unanimously"

    @property
    def approximation(self) -> str | None:
        """Why the analysis is not exact, if it is not."""
        if self.front.exact:
            return None
        if self.domain.listable:
            return f"each real issue is analysed at {REAL_POINTS} evenly spaced values"
        return "the space is too large to list, so the front was found by search"

    def point(self, landmark: str) -> list[float] | None:
        index = self.landmarks[landmark]
        return None if index is None else self.front.points[index].tolist()

    def as_json(self) -> dict[str, object]:
        pairs, nash = [self.pair(outcome) for outcome in self.asked], self.point("Nash")
        acceptable, unanimous = self._counts() or (None, None)
        return super().as_json() | {
            "acceptable": acceptable,
            "unanimous": unanimous,
            "exact": self.front.exact,
            "approximation": self.approximation,
            "pareto_points": len(self.front) if self.front.complete else None,
            "nash": nash,
            "kalai": self.point("Kalai"),
            "max_welfare": sum(self.point("Maximum welfare") or ()),
            "opposition": self.front.opposition(),
            "distance_to_pareto": [self.front.distance(pair) for pair in pairs],
            "distance_to_nash": [nash and math.dist(pair, nash) for pair in pairs],
        }

    def _print_findings(self, outcomes: str) -> None:
        best = f"{'' if self.front.complete else 'at most '}{len(self.front):,}"
        opposition = plain(self.amount(self.front.opposition()))
        output.show(f"Outcomes: {outcomes}. On the Pareto front: {best}. Opposition: {opposition}.")
        if counts := self._counts():
            passing = f"Outcomes that can pass: {counts[0]:,}. " if self.may_outvote else ""
            output.show(f"{passing}Outcomes that meet every reservation value: {counts[1]:,}.")
        if self.vote_rule:
            output.out.print(plain(self.vote_rule), soft_wrap=False)
        if self.approximation:
            output.show(f"The analysis is approximate: {self.approximation}.")

    def _counts(self) -> tuple[int, int] | None:
        """How many outcomes are acceptable, and how many unanimous, unless there are too many to list."""
        if not self.domain.listable:
            return None
        return int(self.support.acceptable.sum()), int(self.support.unanimous.sum())

    def _points(self) -> Table:
        table = self._table("point", "outcome")
        asked = {f"--outcome {i}": outcome for i, outcome in enumerate(self.asked, 1)}
        for name, outcome in (self.marked | asked).items():
            if outcome is None:
                why = "none can pass" if name == BEST_THAT_PASSES else "none meets every reservation value"
                table.add_row(name, *["-"] * len(self.utilities), why)
            else:
                vote = f" ({plain(self.vote_on(outcome))})" if self.may_outvote else ""
                table.add_row(name, *self._amounts(outcome), self.describe(outcome) + vote)
        return table


def _as_listed(value: Value | bool, positions: dict[Value, int] | None) -> Value:
    """Genius and GeniusWeb list numbers as text, so 900 may stand for "900". Text is read as in a file."""
    text = plain_text(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
    unlisted = positions is not None and value not in positions and text in positions
    return text if unlisted or isinstance(value, bool) else value


def _value(value: Value) -> str:
    return f"{value:.10g}" if isinstance(value, float) else plain(value)


def _values(issue: Issue) -> str:
    if not isinstance(issue, DiscreteIssue):
        kind = "whole numbers" if isinstance(issue, IntegerIssue) else "any number"
        return f"{kind} from {_value(issue.low)} to {_value(issue.high)}"
    more = len(issue.values) - SHOWN_VALUES
    return " | ".join(map(_value, issue.values[:SHOWN_VALUES])) + (f" and {more:,} more" if more > 0 else "")
