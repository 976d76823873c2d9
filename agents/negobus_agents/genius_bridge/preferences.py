"""One seat's domain and preferences in the form that Genius reads, and its outcomes in the form of java/Bids.java."""

import hashlib
import math
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, tostring

import numpy as np
from msgspec.structs import replace

from negobus.agent.base import Agent
from negobus.errors import InputError
from negobus.preferences.utility import TOLERANCE, Utility
from negobus.scenarios import genius_writer
from negobus_agents.genius_bridge.jvm import Command
from negobus_schemas.scenario import (
    Additive,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Outcome,
    Profile,
    Scenario,
    Table,
    UtilitySpec,
    Value,
)

LISTED_VALUES = 101
"""The most values that a numeric issue gets where Genius can take it only as a list."""

LARGEST_SCORE = 1000


class Preferences:
    """Genius scores a numeric issue only by a line or a triangle, and ranks bids only of discrete issues.

    Where that is not enough, every numeric issue is listed, and the party sees the nearest listed value.
    """

    def __init__(self, agent: Agent) -> None:
        self._agent, self._domain = agent, agent.domain
        self.scale = 1.0
        """Utilities are divided by this, because Genius's stop at 1."""
        if agent.ranking is not None:
            self.scale = max(1.0, agent.ranking.best_utility)
            self._write(None, list_numbers=True)
            return
        utility = agent.utility
        if isinstance(utility.spec, Additive) and utility.maximum > 1 + TOLERANCE:
            self.scale = utility.maximum
        try:
            self._write(utility, list_numbers=False)
        except InputError:
            if not isinstance(utility.spec, Additive):
                raise
            self._write(utility, list_numbers=True)

    def _write(self, utility: Utility | None, list_numbers: bool) -> None:
        agent, issues = self._agent, self._domain.issues
        self._listed = [
            _values(issue) if list_numbers or isinstance(issue, DiscreteIssue) else None for issue in issues
        ]
        written = tuple(
            issue if values is None else DiscreteIssue(issue.name, _texts(values))
            for issue, values in zip(issues, self._listed, strict=True)
        )
        profiles: tuple[Profile, ...] = ()
        if utility is not None:
            profiles = (Profile("own", self._spec(utility), agent.reservation / self.scale, agent.discount),)
        self.domain_xml, *profile = genius_writer.files(Scenario("own", written, profiles)).values()
        self.profile_xml = _with_whole_scores(profile[0]) if profile else ""
        for position, element in enumerate(fromstring(self.domain_xml).iter("issue")):
            if element.get("type") == "discrete" and self._listed[position] is None:  # the writer listed it
                self._listed[position] = tuple(self._domain.axes[position])
        self._positions = [{v: i for i, v in enumerate(values or ())} for values in self._listed]

    def _spec(self, utility: Utility) -> UtilitySpec:
        spec, scale = utility.spec, self.scale
        if not isinstance(spec, Additive):
            return spec
        terms = [
            term
            if values is None or isinstance(term, Table)
            else Table(term.weight, tuple(np.interp(np.array(values), *np.array(term.points).T).tolist()))
            for term, values in zip(spec.terms, self._listed, strict=True)
        ]
        scaled = tuple(replace(term, weight=term.weight / scale) for term in terms)
        return Additive(scaled, spec.offset / scale, None if spec.cap is None else spec.cap / scale)

    @cached_property
    def digest(self) -> str:
        """Tells profiles apart. Rankings of one profile differ, so those go by their ends."""
        agent = self._agent
        ends = agent.ranking and (agent.ranking.outcomes[0], agent.ranking.outcomes[-1], agent.reservation)
        return hashlib.sha256(f"{self.domain_xml}{self.profile_xml}{ends}".encode()).hexdigest()[:12]

    def save(self, folder: Path) -> tuple[Path, Command]:
        """Write the files. Gives the domain's, and the command that tells the party its preferences."""
        agent, domain, profile = self._agent, folder / "domain.xml", folder / "profile.xml"
        domain.write_text(self.domain_xml, "utf-8")
        if (ranking := agent.ranking) is None:
            profile.write_text(self.profile_xml, "utf-8")
            return domain, ["additive" if isinstance(agent.utility.spec, Additive) else "nonlinear", profile]
        ends = (max(0.0, end) / self.scale for end in (ranking.worst_utility, ranking.best_utility))
        terms = agent.reservation / self.scale, agent.discount, agent.elicitation_cost / self.scale
        return domain, ["ranking", *terms, *ends, *map(self.word, ranking.outcomes)]

    def word(self, outcome: Outcome | None) -> str:
        return ",".join(str(self._number(issue, value)) for issue, value in enumerate(outcome or ()))

    def _number(self, issue: int, value: Value) -> Value:
        values, positions = self._listed[issue], self._positions[issue]
        if values is None:
            return value
        return positions[value] if value in positions else int(np.abs(np.array(values) - value).argmin())

    def outcome(self, word: str) -> Outcome:
        numbers = zip(range(len(self._listed)), word.split(","), strict=True)
        return tuple(self._value(issue, number) for issue, number in numbers)

    def _value(self, issue: int, number: str) -> Value:
        if values := self._listed[issue]:
            return values[int(number)]
        return int(number) if isinstance(self._domain.issues[issue], IntegerIssue) else float(number)


def _values(issue: Issue) -> tuple[Value, ...]:
    if isinstance(issue, DiscreteIssue):
        return issue.values
    even = np.linspace(issue.low, issue.high, LISTED_VALUES)
    return tuple(np.unique(even.round().astype(int) if isinstance(issue, IntegerIssue) else even).tolist())


def _texts(values: tuple[Value, ...]) -> tuple[str, ...]:
    texts = tuple(map(str, values))
    return texts if len(set(texts)) == len(set(values)) else tuple(map(repr, values))  # 7 beside "7"


def _with_whole_scores(profile_xml: str) -> str:
    """Multiply each issue's scores up to whole numbers, as in Genius's own profiles.

    It changes no utility, since Genius divides them by the largest. But some parties read the scores through
    `EvaluatorDiscrete.getValue`, which rounds, and would see only 0 and 1.
    """
    root = fromstring(profile_xml)
    for issue in root.iter("issue"):
        _multiply(issue.findall("item[@evaluation]"))
    return tostring(root, encoding="unicode")


def _multiply(items: list[Element]) -> None:
    scores = [float(item.attrib["evaluation"]) for item in items]
    fractions = [Fraction(score).limit_denominator(LARGEST_SCORE) for score in scores]
    factor = math.lcm(*(fraction.denominator for fraction in fractions))
    exact = factor <= LARGEST_SCORE and list(map(float, fractions)) == scores
    for item, score, fraction in zip(items, scores, fractions, strict=True):
        item.set("evaluation", str(fraction * factor if exact else score * LARGEST_SCORE))
