"""Our own format: one TOML file, written by hand. Every mistake is named, with its line and its key."""

import difflib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import tomli
from msgspec import UNSET, UnsetType

from negobus.errors import InputError, check_limit
from negobus.preferences.validation import (
    MAX_ISSUES,
    MAX_UNIT,
    MAX_VALUES,
    check_cost,
    check_discount,
    check_issue,
    check_profile,
    check_ranking,
    check_term,
)
from negobus.scenarios import plain_toml
from negobus.scenarios.document import Document
from negobus.scenarios.reading import mapping, number, sequence, whole_number
from negobus.wording import brief, some
from negobus_schemas.scenario import (
    Additive,
    Agreement,
    Bound,
    Box,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Nonlinear,
    Profile,
    RealIssue,
    Table,
    Value,
)

FORMAT = 1
FILE_NAME = "scenario.toml"
NO_RESERVATION = "none"

SETTINGS = ("reservation", "discount", "offer_discount", "ranking", "elicitation_cost", "cap", "story")
ADDITIVE_KEYS = ("weights", "scores", "offset")
NONLINEAR_KEYS = ("boxes", "divisor")

LOCATING_BUDGET = 2**20
"""Characters parsed again to find a mistake's line. Past it, the keys alone give the place."""

Keys = tuple[str | int, ...]


class _Mistake(InputError):
    """An error in the entry that `keys` lead to."""

    def __init__(self, keys: Keys, message: str) -> None:
        super().__init__(message)
        self.keys = keys


class NativeFile(Document):
    def __init__(self, name: str, text: str) -> None:
        self.name, self._text = name, text
        self._data = plain_toml.parse(text)
        ours = name == FILE_NAME or "issues" in self._data or isinstance(self._data.get("profiles"), dict)
        self.role = "domain" if ours else None

    def issues(self) -> tuple[Issue, ...]:
        with self.located():
            self._check_head()
            with _at("issues"):
                entries = mapping(self._data.get("issues"), "the table of issues")
                check_limit(len(entries), MAX_ISSUES, "issues")
                return tuple(_issue(name, entry) for name, entry in entries.items())

    def held_profiles(self) -> list[Document]:
        with self.located():
            self._check_head()
            with _at("profiles"):
                entries = mapping(self._data.get("profiles"), "the table of profiles")
                for name, entry in entries.items():
                    with _at(name):
                        _check_profile_keys(mapping(entry, "a profile"))
                _check_complete(entries)
            if "agreement" in self._data:
                with _at("agreement"):
                    self.agreement = _agreement(mapping(self._data["agreement"], "it"), entries)
        return [_HeldProfile(name, entry, self) for name, entry in entries.items()]

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except _Mistake as mistake:
            line, keys = _line(self._text, self._data, mistake.keys), _dotted(mistake.keys)
            raise InputError(f"line {line}, {keys}: {mistake}" if line else f"{keys}: {mistake}") from None

    def _check_head(self) -> None:
        version = self._data.get("format")
        with _at("format"):
            if version is not None and str(version) != str(FORMAT):
                raise InputError(f"this version of negobus reads format {FORMAT}, not {brief(version)}")
        _check_keys(self._data, ("format", "description", "unit", "agreement", "issues", "profiles"), "key")
        if version is None:
            raise InputError(f"it must begin with the line `format = {FORMAT}`")
        self.description = _text(self._data, "description")
        unit = _text(self._data, "unit").strip()
        with _at("unit"):
            check_limit(len(unit), MAX_UNIT, "characters")
        self.unit = unit or UNSET


class _HeldProfile(Document):
    role = "profile"

    def __init__(self, name: str, entry: dict[str, Any], file: NativeFile) -> None:
        self.name, self._entry, self._file = name, entry, file

    def profile(self, domain: Document, issues: Sequence[Issue]) -> Profile:
        with self._file.located(), _at("profiles", self.name):
            return _profile(self.name, self._entry, issues)


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_text(name)


def toml_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


@contextmanager
def _at(*keys: str | int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise _Mistake(keys + (error.keys if isinstance(error, _Mistake) else ()), str(error)) from None


def _dotted(keys: Keys) -> str:
    return "".join(f"[{key + 1}]" if isinstance(key, int) else f".{toml_key(key[:80])}" for key in keys)[1:]


def _holds(data: Any, keys: Keys) -> bool:
    try:
        for key in keys:
            data = data[key]
    except (LookupError, TypeError):
        return False
    return True


def _line(text: str, data: dict[str, Any], keys: Keys) -> int | None:
    """The line of a key. The parser keeps no positions, so rename each occurrence until the parsed key changes."""
    while keys and (isinstance(keys[-1], int) or not _holds(data, keys)):
        keys = keys[:-1]
    if not keys:
        return None
    name = str(keys[-1])
    places = re.finditer(rf"""(?<![\w-]){re.escape(name)}(?=["']?\s*[=.\]])""", text)
    for match, _ in zip(places, range(LOCATING_BUDGET // len(text)), strict=False):
        with suppress(ValueError):
            respelled = tomli.loads(f"{text[: match.start()]}_-_{text[match.start() :]}")
            if _holds(respelled, (*keys[:-1], f"_-_{name}")):
                return text.count("\n", 0, match.start()) + 1
    return None


def _check_keys(table: dict[str, Any], known: Collection[str], what: str) -> None:
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key[:80], list(known)[:1000], 1)
            hint = f"did you mean {brief(close[0])}?" if close else f"the choices are {some(list(known), 10)}"
            raise _Mistake((key,), f"there is no {what} {brief(key)}; {hint}")


def _number(table: dict[str, Any], key: str, default: float | None = None) -> float:
    with _at(key):
        return number(table.get(key, default), "it")


def _text(table: dict[str, Any], key: str) -> str:
    if not isinstance(text := table.get(key, ""), str):
        raise _Mistake((key,), f"it must be text in quotes, not {brief(text)}")
    return text


def _pair(entry: object, shape: str) -> tuple[float, float]:
    if not isinstance(entry, list) or len(entry) != 2:
        raise InputError(f"it must be {shape}, not {brief(entry)}")
    return number(entry[0], f"each half of {shape}"), number(entry[1], f"each half of {shape}")


def _agreement(entry: dict[str, Any], profiles: Collection[str]) -> Agreement:
    _check_keys(entry, ("quorum", "vetoes"), "key")
    with _at("quorum"):
        quorum = whole_number(entry.get("quorum"), "it")
        if not 2 <= quorum <= len(profiles):
            raise InputError(f"it must be from 2 to the {len(profiles)} profiles, not {quorum}")
    with _at("vetoes"):
        vetoes = sequence(entry.get("vetoes", []), "it")
        for veto in vetoes:
            if not isinstance(veto, str) or veto not in profiles:
                raise InputError(
                    f"there is no profile {brief(veto)}; the choices are {some(list(profiles), 10)}"
                )
    return Agreement(quorum, tuple(dict.fromkeys(vetoes)))


def _issue(name: str, entry: object) -> Issue:
    issue: Issue
    with _at(name):
        if isinstance(entry, dict):
            _check_keys(entry, ("integer", "real"), "kind of issue")
        if isinstance(entry, list):
            check_limit(len(entry), MAX_VALUES, "values")
            issue = DiscreteIssue(name, tuple(map(_value, entry)))
        elif not isinstance(entry, dict) or len(entry) != 1:
            raise InputError(
                "it must be a list of values, { integer = [low, high] } or { real = [low, high] }"
            )
        elif "real" in entry:
            issue = RealIssue(name, *_pair(entry["real"], "[low, high]"))
        else:
            ends = _pair(entry["integer"], "[low, high]")
            issue = IntegerIssue(name, *(whole_number(end, "an end of its range") for end in ends))
        check_issue(issue)
    return issue


def _value(value: object) -> Value:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"a value must be a number or text in quotes, not {str(value)[:80].lower()}")
    return value


def _check_profile_keys(entry: dict[str, Any]) -> None:
    _check_keys(entry, (*SETTINGS, *ADDITIVE_KEYS, *NONLINEAR_KEYS), "key")
    for key in ADDITIVE_KEYS if "boxes" in entry else NONLINEAR_KEYS:
        if key in entry:
            raise _Mistake((key,), "a profile has weights, scores and an offset, or else boxes and a divisor")


def _check_complete(profiles: dict[str, Any]) -> None:
    """Refuse a profile that lacks scores. The usual cause is a misspelt name, which splits it in two."""
    for name, entry in profiles.items():
        if "scores" not in entry and "boxes" not in entry:
            others = [other for other, e in profiles.items() if "scores" in e and "weights" not in e]
            others = difflib.get_close_matches(name[:80], others[:1000], 1)
            hint = f"; is this the same profile as {brief(others[0])}?" if others else ""
            raise _Mistake((name, "scores"), f"it is missing{hint}")


def _profile(name: str, entry: dict[str, Any], issues: Sequence[Issue]) -> Profile:
    cap = _number(entry, "cap") if "cap" in entry else None
    discount, cost = _number(entry, "discount", 1.0), _number(entry, "elicitation_cost", 0.0)
    with _at("discount"):
        check_discount(discount)
    with _at("elicitation_cost"):
        check_cost(cost)
    with _at("ranking"):
        ranking = whole_number(entry["ranking"], "it") if "ranking" in entry else None
        if ranking is not None:
            check_ranking(ranking, issues)
    offer_discount: float | UnsetType = UNSET
    if "offer_discount" in entry:
        offer_discount = _number(entry, "offer_discount")
        with _at("offer_discount"):
            check_discount(offer_discount)
    profile = Profile(
        name,
        _nonlinear(entry, issues, cap) if "boxes" in entry else _additive(entry, issues, cap),
        None if entry.get("reservation") == NO_RESERVATION else _number(entry, "reservation", 0.0),
        discount,
        ranking,
        cost,
        _text(entry, "story") or UNSET,
        offer_discount,
    )
    check_profile(profile, issues)
    return profile


def _additive(entry: dict[str, Any], issues: Sequence[Issue], cap: float | None) -> Additive:
    names = dict.fromkeys(issue.name for issue in issues)
    # Weights are given for every issue or for none: a forgotten one must not outweigh the rest as a 1.
    entry = {"weights": dict.fromkeys(names, 1.0)} | entry
    for key in ("weights", "scores"):
        with _at(key):
            _check_keys(mapping(entry.get(key), "it"), names, "issue")
    terms = []
    for issue in issues:
        with _at("weights"):
            weight = _number(entry["weights"], issue.name)
        with _at("scores", issue.name):
            terms.append(_term(issue, weight, entry["scores"].get(issue.name)))
            check_term(terms[-1], issue)
    return Additive(tuple(terms), _number(entry, "offset", 0.0), cap)


def _term(issue: Issue, weight: float, scores: object) -> Table | Curve:
    if not isinstance(issue, DiscreteIssue):
        points = sequence(scores, "its list of [value, score] points")
        return Curve(weight, tuple(_pair(point, "[value, score]") for point in points))
    if not isinstance(scores, dict):
        listed = sequence(scores, "it")
        return Table(weight, tuple(s if isinstance(s, float) else number(s, "a score") for s in listed))
    for key, score in scores.items():
        if isinstance(score, dict) and score:
            raise _Mistake((key,), f'a value with a dot goes in quotes: "{key}.{next(iter(score))}"')
    _check_keys(scores, dict.fromkeys(map(str, issue.values)), "value")
    return Table(weight, tuple(_number(scores, str(value)) for value in issue.values))


def _nonlinear(entry: dict[str, Any], issues: Sequence[Issue], cap: float | None) -> Nonlinear:
    positions = {issue.name: i for i, issue in enumerate(issues) if not isinstance(issue, DiscreteIssue)}
    boxes = []
    with _at("boxes"):
        for index, box in enumerate(sequence(entry["boxes"], "it")):
            with _at(index):
                boxes.append(_box(mapping(box, "a box"), positions))
    return Nonlinear(tuple(boxes), _number(entry, "divisor", 1.0), cap)


def _box(entry: dict[str, Any], positions: dict[str, int]) -> Box:
    _check_keys(entry, ("utility", "inside", "outside"), "key")
    if ("inside" in entry) == ("outside" in entry):
        raise InputError("a box has either `inside` or `outside`")
    side, bounds = "inside" if "inside" in entry else "outside", []
    with _at(side):
        _check_keys(mapping(entry[side], "it"), positions, "integer or real issue")
        for name, ends in entry[side].items():
            with _at(name):
                bounds.append(Bound(positions[name], *_pair(ends, "[low, high]")))
    return Box(_number(entry, "utility"), tuple(bounds), side == "inside")
