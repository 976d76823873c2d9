"""GeniusWeb JSON: a domain, and linear additive profiles that each embed it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from negobus.errors import InputError, check_limit, place
from negobus.preferences.validation import MAX_ISSUES, MAX_VALUES
from negobus.scenarios.document import Document
from negobus.scenarios.reading import check_spelling, mapping, number, sequence
from negobus.wording import brief, some
from negobus_schemas.scenario import Additive, DiscreteIssue, Issue, Profile, Table, Value

ADDITIVE = "LinearAdditiveUtilitySpace"


class GeniusWebFile(Document):
    def __init__(self, name: str, data: Any) -> None:
        self.name, self.role, self._data = name, None, data
        if isinstance(self._data, dict):
            if "issuesValues" in self._data:
                self.role = "domain"
            elif str(self._data.get("type")).endswith("OutcomeSpace"):
                raise InputError(
                    'NegMAS\' JSON is not read, even by NegMAS: save it with dumpas(folder, type="yml")'
                )
            elif ADDITIVE in self._data or any(_embeds_domain(body) for body in self._data.values()):
                self.role = "profile"

    def issues(self) -> tuple[DiscreteIssue, ...]:
        domain = self._data if self.role == "domain" else mapping(self._body().get("domain"), "its domain")
        value_sets = mapping(domain.get("issuesValues"), "issuesValues")
        check_limit(len(value_sets), MAX_ISSUES, "issues")
        issues, values_left = [], MAX_VALUES
        for name, value_set in value_sets.items():
            with place(f"issue {brief(name)}"):
                issues.append(
                    DiscreteIssue(name, _values(mapping(value_set, "its set of values"), values_left))
                )
            values_left -= len(issues[-1].values)
        return tuple(issues)

    def profile(self, domain: Document, issues: Sequence[Issue]) -> Profile:
        body, own = self._body(), {issue.name: set(issue.values) for issue in self.issues()}
        check_spelling(body, ["reservationBid"])
        if own.keys() != {issue.name for issue in issues}:
            raise InputError(f"its issues, {some(list(own))}, are not those of {domain.name}")
        utilities, weights = (mapping(body.get(key), key) for key in ("issueUtilities", "issueWeights"))
        bid = mapping(body.get("reservationBid") or {"issuevalues": {}}, "reservationBid").get("issuevalues")
        bid = mapping(bid, "the issuevalues of reservationBid")
        for name in (*utilities, *weights, *bid):
            if name not in own:
                raise InputError(f"the domain has no issue {brief(name)}")
        terms, reservation = [], 0.0
        for issue in issues:
            assert isinstance(issue, DiscreteIssue)
            with place(f"issue {brief(issue.name)}"):
                if own[issue.name] != set(issue.values):
                    raise InputError(f"its values are not those that it has in {domain.name}")
                scores = _scores(mapping(utilities.get(issue.name), "its entry in issueUtilities"), issue)
                terms.append(Table(number(weights.get(issue.name), "its weight"), scores))
                if bid.get(issue.name) is not None:  # a bid may leave issues out, and they add nothing
                    reservation += terms[-1].weight * scores[_position(bid[issue.name], issue)]
        return Profile(self.name, Additive(tuple(terms)), reservation)

    def _body(self) -> dict[str, Any]:
        if ADDITIVE not in self._data:
            raise InputError(f"only {ADDITIVE} profiles are read, not {some(list(self._data))}")
        return mapping(self._data[ADDITIVE], ADDITIVE)


def _embeds_domain(body: object) -> bool:
    return (
        isinstance(body, dict) and isinstance(body.get("domain"), dict) and "issuesValues" in body["domain"]
    )


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"a value must be text, not {brief(value)}")
    return str(value)


def _values(value_set: dict[str, Any], values_left: int) -> tuple[Value, ...]:
    if "range" not in value_set:
        return tuple(map(_text, sequence(value_set.get("values"), "its list of values")))
    span, keys = value_set["range"], ("low", "high", "step")
    span = dict(zip(keys, span, strict=False)) if isinstance(span, list) else mapping(span, "its range")
    low, high, step = (Decimal(repr(number(span.get(key), f"the {key} of its range"))) for key in keys)
    if step <= 0 or high < low:
        raise InputError(f"a range from {low} to {high} in steps of {step} has no values")
    count = int((high - low) / step) + 1
    check_limit(MAX_VALUES - values_left + count, MAX_VALUES, "values")
    values = (float(low + i * step) for i in range(count))
    return tuple(int(value) if value.is_integer() else value for value in values)


def _scores(entry: dict[str, Any], issue: DiscreteIssue) -> tuple[float, ...]:
    if all(isinstance(value, str) for value in issue.values):
        table = entry.get("DiscreteValueSetUtilities", entry.get("discreteutils"))
        table = mapping(mapping(table, "DiscreteValueSetUtilities").get("valueUtilities"), "valueUtilities")
        return tuple(number(table.get(value), f"the utility of {brief(value)}") for value in issue.values)
    line = mapping(entry.get("NumberValueSetUtilities", entry.get("numberutils")), "NumberValueSetUtilities")
    low, at_low, high, at_high = (
        number(line.get(key), key) for key in ("lowValue", "lowUtility", "highValue", "highUtility")
    )
    if high <= low:
        raise InputError(f"highValue must be above lowValue, but they are {high:g} and {low:g}")
    return tuple(
        at_low + (at_high - at_low) * (x - low) / (high - low) if low <= x <= high else 0.0
        for x in map(float, issue.values)
    )


def _position(value: object, issue: DiscreteIssue) -> int:
    wanted = (
        _text(value) if isinstance(issue.values[0], str) else number(value, "its value in reservationBid")
    )
    if wanted not in issue.values:
        raise InputError(f"reservationBid has {brief(value)}, which is not one of {some(issue.values)}")
    return issue.values.index(wanted)
