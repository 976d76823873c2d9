"""Restates an agent's own utility over the issues that a requester put to it."""

from collections.abc import Sequence
from typing import cast

from msgspec.structs import replace

from negobus.errors import InputError
from negobus.wording import brief
from negobus_schemas.scenario import (
    Additive,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    RealIssue,
    Table,
    UtilitySpec,
)


def fitted(utility: UtilitySpec, own: Sequence[Issue], asked: Sequence[Issue]) -> UtilitySpec:
    """The utility over the `asked` issues.

    Each side writes its own file, so issues and values are matched by name, and the `asked` may have fewer values.
    An outcome that the utility does not cover is never given a worth: that is an `InputError`. Its text may go to
    the requester, so it names nothing but the issues.
    """
    place = {issue.name: position for position, issue in enumerate(own)}
    names = [issue.name for issue in asked]
    for name in names:
        if name not in place:
            raise InputError(f"its profile has no issue {brief(name)}")
    if missing := [name for name in place if name not in names]:
        raise InputError(f"its profile needs the issue {brief(missing[0])}")
    for issue in asked:
        _check_covered(issue, own[place[issue.name]])
    if isinstance(utility, Additive):
        terms = (_term(utility.terms[place[issue.name]], own[place[issue.name]], issue) for issue in asked)
        return replace(utility, terms=tuple(terms))
    moved = {place[name]: position for position, name in enumerate(names)}
    boxes = (
        replace(box, bounds=tuple(replace(bound, issue=moved[bound.issue]) for bound in box.bounds))
        for box in utility.boxes
    )
    return replace(utility, boxes=tuple(boxes))


def _check_covered(asked: Issue, own: Issue) -> None:
    name, kinds = brief(asked.name), [issue.__struct_config__.tag for issue in (own, asked)]
    if type(asked) is not type(own) and not (isinstance(asked, IntegerIssue) and isinstance(own, RealIssue)):
        raise InputError(f"in its profile the issue {name} is {kinds[0]}, not {kinds[1]}")
    if isinstance(asked, DiscreteIssue):
        known = set(cast(DiscreteIssue, own).values)
        if unknown := [value for value in asked.values if value not in known]:
            raise InputError(f"its profile has no value {brief(unknown[0])} of {name}")
    elif not isinstance(own, DiscreteIssue) and (asked.low < own.low or asked.high > own.high):
        raise InputError(f"its profile does not cover {name} from {asked.low} to {asked.high}")


def _term(term: Table | Curve, own: Issue, asked: Issue) -> Table | Curve:
    if isinstance(term, Curve):
        return term
    assert isinstance(own, DiscreteIssue) and isinstance(asked, DiscreteIssue)
    scores = dict(zip(own.values, term.scores, strict=True))
    return Table(term.weight, tuple(scores[value] for value in asked.values))
