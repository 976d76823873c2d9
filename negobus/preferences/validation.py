"""What every scenario must satisfy, whether it came from a file or in an assignment.

A scenario that passes cannot overflow a utility, outgrow a payload, or keep a referee busy for long.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import msgspec
from msgspec import UNSET

from negobus.errors import InputError, check_limit, place
from negobus.preferences.domain import MAX_LISTED, value_count
from negobus.wording import brief, listed
from negobus_schemas.limits import MAX_PAYLOAD, MAX_RANKING
from negobus_schemas.scenario import (
    Additive,
    Agreement,
    Curve,
    DiscreteIssue,
    Issue,
    Nonlinear,
    Profile,
    Scenario,
    Table,
    Value,
)

MAX_ISSUES = 200
MAX_PROFILES = 64

MAX_VALUES = 100_000
"""Listed values in all the issues together; also points in all the curves of one profile."""

MAX_BOXES = 5_000
MAX_BOUNDS = 20_000

MAX_BOX_WORK = 10**9
"""Boxes times outcomes, in a space that is small enough to be listed."""

MAX_TEXT = 500
"""Characters in a name or a value. With `MAX_ISSUES`, it keeps any offer within an agent's payload."""

MAX_NUMBER = 1e15
"""The magnitude of any number. Whole numbers up to it are exact as floats, and their products are finite."""

MIN_GAP = 1e-200

MAX_UNIT = 24
MAX_BYTES = MAX_PAYLOAD // 2
"""A scenario as JSON. The rest of a payload is left to the message around it."""


def check_scenario(scenario: Scenario, may_be_private: bool = False) -> None:
    check_issues(scenario.issues)
    if len(scenario.profiles) < 2:
        raise InputError("a scenario needs a profile for each of the two sides")
    check_limit(len(scenario.profiles), MAX_PROFILES, "profiles")
    _check_texts([scenario.name, *(profile.name for profile in scenario.profiles)])
    check_limit(_json_size(scenario), MAX_BYTES, "bytes in the scenario as JSON")
    for profile in scenario.profiles:
        with place(f"profile {brief(profile.name)}"):
            if may_be_private and profile.utility is None:
                _check_private(profile)
            else:
                check_profile(profile, scenario.issues)
    if scenario.unit is not UNSET:
        _check_texts([scenario.unit])
        check_limit(len(scenario.unit), MAX_UNIT, "characters in the unit")
    if scenario.agreement is not UNSET:
        with place("agreement"):
            _check_agreement(scenario.agreement, [profile.name for profile in scenario.profiles])


def _check_private(profile: Profile) -> None:
    """A limit that was given here would bind nobody, so it is refused and not ignored."""
    bare = Profile(profile.name, story=profile.story)
    for name in profile.__struct_fields__:
        if getattr(profile, name) not in (getattr(bare, name), None):
            raise InputError(
                f"it has no `utility`, so its agent brings its own preferences: leave out `{name}`"
            )


def _check_agreement(agreement: Agreement, names: Sequence[str]) -> None:
    if not 2 <= agreement.quorum <= len(names):
        raise InputError(f"the quorum must be from 2 to the {len(names)} profiles, not {agreement.quorum}")
    for veto in agreement.vetoes:
        if veto not in names:
            raise InputError(f"{brief(veto)} has a veto, but is no profile: they are {listed(names, 20)}")


def check_issues(issues: Sequence[Issue]) -> None:
    if not issues:
        raise InputError("a scenario needs at least one issue")
    check_limit(len(issues), MAX_ISSUES, "issues")
    check_limit(sum(len(i.values) for i in issues if isinstance(i, DiscreteIssue)), MAX_VALUES, "values")
    name, count = Counter(issue.name for issue in issues).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} issues are named {brief(name)}")
    for issue in issues:
        with place(f"issue {brief(issue.name)}"):
            check_issue(issue)


def check_issue(issue: Issue) -> None:
    _check_texts([issue.name])
    if isinstance(issue, DiscreteIssue):
        if not issue.values:
            raise InputError("it has no values")
        _check_texts([value for value in issue.values if isinstance(value, str)])
        check_numbers([value for value in issue.values if not isinstance(value, str)], "a value")
        return
    check_numbers([issue.low, issue.high], "an end of its range")
    if issue.low > issue.high:
        raise InputError(f"it has no values: its range runs down from {issue.low} to {issue.high}")


def check_profile(profile: Profile, issues: Sequence[Issue]) -> None:
    if profile.utility is None:
        raise InputError("it has no utility")
    check_discount(profile.discount)
    if profile.offer_discount is not UNSET and not 0 < profile.offer_discount <= 1:
        raise InputError(f"offer_discount must be above 0 and at most 1, not {profile.offer_discount}")
    check_cost(profile.elicitation_cost)
    check_numbers([profile.reservation or 0.0], "the reservation value")
    check_numbers([profile.utility.cap or 0.0], "the cap")
    if profile.ranking is not None:
        check_ranking(profile.ranking, issues)
    if isinstance(profile.utility, Additive):
        _check_additive(profile.utility, issues)
    else:
        _check_nonlinear(profile.utility, issues)


def check_discount(discount: float) -> None:
    if not 0 < discount <= 1:
        raise InputError(f"the discount must be above 0 and at most 1, not {discount}")


def check_cost(cost: float) -> None:
    if not 0 <= cost <= MAX_NUMBER:
        raise InputError(f"the elicitation cost must be from 0 to {MAX_NUMBER:g}, not {cost}")


def check_ranking(size: int, issues: Sequence[Issue]) -> None:
    """A ranking of this many outcomes must fit in the message that starts a negotiation."""
    if not 2 <= size <= MAX_RANKING:
        raise InputError(f"a ranking holds from 2 to {MAX_RANKING:,} outcomes, not {size}")
    outcome = [
        max(issue.values, key=lambda value: len(str(value))) if isinstance(issue, DiscreteIssue) else -math.pi
        for issue in issues
    ]
    held = min(size, math.prod(map(value_count, issues)))
    check_limit(held * _json_size(outcome), MAX_BYTES // 2, f"bytes in a ranking of {size:,} outcomes")


def check_numbers(numbers: Sequence[float], what: str) -> None:
    for number in numbers:
        if not -MAX_NUMBER <= number <= MAX_NUMBER:
            raise InputError(f"{what} must be a number within ±{MAX_NUMBER:.0e}, not {brief(number)}")


def check_term(term: Table | Curve, issue: Issue) -> None:
    check_numbers([term.weight], "the weight")
    if isinstance(issue, DiscreteIssue):
        if not isinstance(term, Table) or len(term.scores) != len(issue.values):
            raise InputError(f"it needs one score for each of its {len(issue.values):,} values")
        check_numbers(term.scores, "a score")
        if len(set(issue.values)) < len(issue.values):
            _check_repeats(issue.values, term.scores)
        return
    if isinstance(term, Table) or not term.points:
        raise InputError("it needs a curve: one or more [value, score] points")
    check_numbers([number for point in term.points for number in point], "each half of a point")
    for (before, start), (after, end) in pairwise(term.points):
        if after <= before:
            raise InputError(f"the values of a curve's points must rise, but {after:g} follows {before:g}")
        # Between neighbouring floats a curve may jump, as no value lies on that stretch.
        if after - before < MIN_GAP and start != end and after != math.nextafter(before, math.inf):
            raise InputError(f"a curve's points at {before:g} and {after:g} are too close for a finite slope")


def _check_repeats(values: Sequence[Value], scores: Sequence[float]) -> None:
    seen: dict[Value, float] = {}
    for value, score in zip(values, scores, strict=True):
        if seen.setdefault(value, score) != score:
            raise InputError(f"the value {brief(value)} is listed twice, with different scores")


def _check_additive(spec: Additive, issues: Sequence[Issue]) -> None:
    if len(spec.terms) != len(issues):
        raise InputError(f"it has {len(spec.terms)} terms for {len(issues)} issues")
    check_numbers([spec.offset], "the offset")
    check_limit(sum(len(t.points) for t in spec.terms if isinstance(t, Curve)), MAX_VALUES, "curve points")
    for issue, term in zip(issues, spec.terms, strict=True):
        with place(f"issue {brief(issue.name)}"):
            check_term(term, issue)


def _check_nonlinear(spec: Nonlinear, issues: Sequence[Issue]) -> None:
    if not 1 / MAX_NUMBER <= spec.divisor <= MAX_NUMBER:
        raise InputError(
            f"the divisor must be from {1 / MAX_NUMBER:.0e} to {MAX_NUMBER:.0e}, not {spec.divisor}"
        )
    check_limit(len(spec.boxes), MAX_BOXES, "boxes")
    check_limit(sum(len(box.bounds) for box in spec.boxes), MAX_BOUNDS, "bounds in the boxes")
    size = math.prod(map(value_count, issues))
    if size <= MAX_LISTED:
        check_limit(len(spec.boxes), MAX_BOX_WORK // size, f"boxes over {size:,} outcomes")
    check_numbers([box.utility for box in spec.boxes], "a box's utility")
    for box in spec.boxes:
        for bound in box.bounds:
            if not 0 <= bound.issue < len(issues):
                raise InputError("a box bounds an issue that does not exist")
            if isinstance(issue := issues[bound.issue], DiscreteIssue):
                raise InputError(f"a box bounds issue {brief(issue.name)}, which is not integer or real")
            check_numbers([bound.low, bound.high], "a box's bound")


def _check_texts(texts: Sequence[str]) -> None:
    longest = max(texts, key=len, default="")
    check_limit(len(longest), MAX_TEXT, f"characters in {brief(longest)}")


def _json_size(data: object) -> int:
    try:
        return len(msgspec.json.encode(data))
    except UnicodeEncodeError as error:
        raise InputError(f"{brief(error.object)} is not valid Unicode") from None
