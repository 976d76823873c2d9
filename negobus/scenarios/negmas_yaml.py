"""NegMAS YAML: an outcome space, and utility functions whose parts match its issues by position."""

import math
from collections.abc import Sequence
from typing import Any

from negobus.errors import InputError, check_limit, place
from negobus.preferences.domain import Domain, value_count
from negobus.preferences.validation import MAX_ISSUES, MAX_VALUES
from negobus.scenarios import plain_yaml
from negobus.scenarios.document import Document
from negobus.scenarios.negmas_functions import kind_of, unsupported
from negobus.scenarios.negmas_utilities import AS_ONE_ISSUE, undiscounted, utility
from negobus.scenarios.reading import distinct, mapping, number, sequence, warn, whole_number
from negobus.wording import brief
from negobus_schemas.scenario import (
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Profile,
    RealIssue,
)

LISTED_ISSUES = ("CategoricalIssue", "DiscreteCardinalIssue", "DiscreteOrdinalIssue", "SingletonIssue")


class NegmasFile(Document):
    def __init__(self, name: str, text: str) -> None:
        self.name, self.role = name, None
        self._data = plain_yaml.parse(text)
        kind = kind_of(self._data) if isinstance(self._data, dict) else ""
        if self._data is None:
            raise InputError("it is empty")
        if not kind and isinstance(self._data, dict) and self._data.keys() & {"issues", "reserved_value"}:
            raise InputError("its `type` is missing, which says whether it is a domain or a profile")
        if kind.endswith("OutcomeSpace"):
            self.role = "domain"
        elif kind.lower().endswith(("utilityfunction", "ufun", "ufunconstraint")):
            self.role = "profile"

    def issues(self) -> tuple[Issue, ...]:
        if (kind := kind_of(self._data)).startswith(("Subset", "Enumerating")):
            raise InputError(f"its {kind} allows only some combinations of values. {AS_ONE_ISSUE}")
        entries = sequence(self._data.get("issues"), "the list of issues")
        check_limit(len(entries), MAX_ISSUES, "issues")
        entries = [mapping(entry, "an issue") for entry in entries]
        names = distinct(_name(entry, position) for position, entry in enumerate(entries))
        issues, values_left = [], MAX_VALUES
        for name, entry in zip(names, entries, strict=True):
            with place(f"issue {brief(name)}"):
                issues.append(issue := _issue(name, entry, values_left))
            values_left -= len(issue.values) if isinstance(issue, DiscreteIssue) else 0
        return tuple(issues)

    def profile(self, domain: Document, issues: Sequence[Issue]) -> Profile:
        inner, discount = undiscounted(self._data)
        reservation = _reservation(self._data)
        if discount < 1 and reservation and str(self._data.get("dynamic_reservation")).lower() == "false":
            raise InputError(
                "its dynamic_reservation is false, and a `discount` always lowers the reservation value too. "
                "Set it to true, or write the scenario in TOML with an `offer_discount`, which lowers only deals"
            )
        if _reservation(inner) not in (None, reservation):
            warn(self.name, "the reserved_value of the inner ufun is ignored for the outer one, as in NegMAS")
        return Profile(self.name, utility(inner, issues), reservation, discount)


def _name(entry: dict[Any, Any], position: int) -> str:
    name = entry.get("name")
    return str(name) if isinstance(name, str | int | float) else f"issue {position + 1}"


def _issue(name: str, entry: dict[Any, Any], values_left: int) -> Issue:
    kind, values = kind_of(entry), entry.get("values")
    if kind in LISTED_ISSUES:
        return _listed(name, sequence(values, "its list of values"))
    if kind == "OptionalIssue":
        base = _issue(name, mapping(entry.get("base"), "its base"), values_left)
        if isinstance(base, RealIssue):
            raise InputError("a continuous issue cannot be optional: list its values")
        check_limit(value_count(base), values_left, "values")
        return _listed(name, [None, *Domain([base]).axes[0]])
    if kind.endswith("InfiniteIssue"):
        raise InputError("its range has no end: give it a lowest and a highest value")
    if kind not in ("ContiguousIssue", "ContinuousIssue"):
        raise unsupported("issues", kind)
    ends = [0, values - 1] if isinstance(values, int) else sequence(values, "its range")
    if len(ends) != 2 and (kind, len(ends)) != ("ContiguousIssue", 3):
        raise InputError(f"the values of a {kind} are its two ends, not {brief(ends)}")
    if kind == "ContinuousIssue":
        return RealIssue(name, *(number(end, "an end of its range") for end in ends))
    low, high, step, *_ = (whole_number(end, "its range") for end in [*ends, entry.get("step", 1)])
    if step == 1:
        return IntegerIssue(name, low, high)
    if step < 1:
        raise InputError(f"its step must be 1 or more, not {step}")
    steps = range(low, high + 1, step)
    check_limit(MAX_VALUES - values_left + len(steps), MAX_VALUES, "values")
    return DiscreteIssue(name, tuple(steps))


def _listed(name: str, values: Sequence[Any]) -> DiscreteIssue:
    """An offer holds only text and numbers, so None and tuples become the text that Python prints for them."""
    texts, plain = {value for value in values if isinstance(value, str)}, []
    for value in values:
        if isinstance(value, dict):
            raise InputError(f"a value must be text or a number, not {brief(value)}")
        if value is None or isinstance(value, list):
            value = str(value and tuple(value))
            if value in texts:
                raise InputError(f"it has the value {value} both with and without quotes: rename one")
        plain.append(value)
    return DiscreteIssue(name, tuple(plain))


def _reservation(data: dict[Any, Any]) -> float | None:
    value = data.get("reserved_value")
    return None if value in (None, -math.inf) else number(value, "reserved_value")
