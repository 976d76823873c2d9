"""NegoLog JSON: additive profiles that each list the issues and their values. There is no file for the domain."""

from collections.abc import Sequence
from typing import Any

from negobus.errors import InputError, check_limit, place
from negobus.preferences.validation import MAX_ISSUES
from negobus.scenarios.document import Document
from negobus.scenarios.reading import mapping, number
from negobus.wording import brief, some
from negobus_schemas.scenario import Additive, DiscreteIssue, Issue, Profile, Table

KEYS = {"reservationValue", "issueWeights", "issues"}


def is_profile(data: object) -> bool:
    """Whether it has two of a profile's three keys, so that a profile with a mistake is refused and not skipped."""
    return isinstance(data, dict) and len(KEYS & data.keys()) >= 2


class NegoLogFile(Document):
    def __init__(self, name: str, data: dict[str, Any]) -> None:
        self.name, self.role, self._data = name, "profile", data

    def issues(self) -> tuple[DiscreteIssue, ...]:
        return tuple(DiscreteIssue(name, tuple(scores)) for name, scores in self._scores().items())

    def profile(self, domain: Document, issues: Sequence[Issue]) -> Profile:
        tables, weights = self._scores(), mapping(self._data.get("issueWeights"), "issueWeights")
        if tables.keys() != {issue.name for issue in issues}:
            raise InputError(f"its issues, {some(list(tables))}, are not those of {domain.name}")
        for name in weights:
            if name not in tables:
                raise InputError(f"issueWeights has {brief(name)}, which is not among its issues")
        terms = []
        for issue in issues:
            assert isinstance(issue, DiscreteIssue)
            table = tables[issue.name]
            with place(f"issue {brief(issue.name)}"):
                if table.keys() != set(issue.values):
                    raise InputError(
                        f"its values, {some(list(table))}, are not those that it has in {domain.name}"
                    )
                scores = tuple(number(table[value], f"the score of {brief(value)}") for value in issue.values)
                terms.append(Table(number(weights.get(issue.name), "its weight"), scores))
        reservation = number(self._data.get("reservationValue"), "reservationValue")
        return Profile(self.name, Additive(tuple(terms)), reservation)

    def _scores(self) -> dict[str, dict[Any, Any]]:
        """For each issue, the score of each value."""
        issues = mapping(self._data.get("issues"), "`issues`")
        check_limit(len(issues), MAX_ISSUES, "issues")
        return {name: mapping(scores, f"issue {brief(name)}") for name, scores in issues.items()}
