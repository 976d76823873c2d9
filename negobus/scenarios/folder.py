"""Choosing a domain and the profiles among the files of a folder."""

import math
import os
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from pathlib import Path
from pkgutil import resolve_name

import msgspec

from negobus import entry_points
from negobus.errors import InputError, check_limit, place
from negobus.files import read_text
from negobus.preferences.validation import check_issues, check_profile, check_scenario
from negobus.scenarios.document import Document, Role
from negobus.scenarios.reading import warn
from negobus.wording import joined, listed_below
from negobus_schemas.limits import MAX_SEATS
from negobus_schemas.scenario import Agreement, Issue, Profile, Scenario

MAX_FILES = 1_000
"""Files that may be scenarios' and are looked through in one folder."""

MAX_CHOICES = 1_000
"""Scenarios that --all-pairs makes of one folder."""

MAX_DEPTH = 3
"""Levels of folders that are searched for scenarios."""

_READERS = {
    ".toml": "native:NativeFile",
    ".xml": "genius:GeniusFile",
    ".json": "json_files:json_file",
    ".yml": "negmas_yaml:NegmasFile",
    ".yaml": "negmas_yaml:NegmasFile",
}
"""By suffix: the module beside this one, and what in it makes a `Document` of a file's name and text."""

_SPREADSHEETS = (".csv", ".xlsx")
"""Each is a whole scenario. Results and marks are kept in such files too, so a folder's other formats come first."""


def _installed_suffixes() -> list[str]:
    return [f".{name}" for name in entry_points.names(entry_points.SCENARIO_FORMATS)]


def _has_reader(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in (*_READERS, *_SPREADSHEETS) or (bool(suffix) and suffix in _installed_suffixes())


def _is_spreadsheet(name: str) -> bool:
    return name.lower().endswith(_SPREADSHEETS)


def _reader(suffix: str) -> Callable[[str, str], Document]:
    reader: Callable[[str, str], Document] = (
        resolve_name(f"{__package__}.{_READERS[suffix]}")
        if suffix in _READERS
        else entry_points.load(entry_points.SCENARIO_FORMATS, suffix[1:], Document)
    )
    return reader


def is_ignored(name: str) -> bool:
    """Whether it is a file that operating systems or the formats' own tools leave beside a scenario."""
    return bool(
        re.fullmatch(r"\..*|~\$.*|_stats\..*|_info\..*|specials\.json|pareto\.xml", name, re.IGNORECASE)
    )


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """S2 comes before S10, and deal.xml before deal2.xml."""

    def pieces(text: str) -> list[str | int]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", text.casefold()))]

    return sorted(paths, key=lambda path: (pieces(path.stem), pieces(path.suffix), path.name))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            entries = natural_order(path.iterdir())
            self.subfolders = [e for e in entries if not e.name.startswith(".") and e.is_dir()]
            self._files = [e.name for e in entries if _has_reader(e) and e.is_file()]
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        self._opened: dict[str, Document] = {}
        self._unreadable: dict[str, str] = {}
        self._not_cases: dict[str, str] = {}

    def holds_scenario(self) -> bool:
        """An unreadable file may be a broken scenario, unless this folder is only the parent of others."""
        return bool(self._documents or (self._unreadable and not self.subfolders))

    @cached_property
    def cases(self) -> list[Document]:
        """The spreadsheets that are scenarios. None is opened in a folder with a scenario in another format."""
        if self.holds_scenario():
            return []
        cases, passed_over = [], {}
        for name in self._files:
            if _is_spreadsheet(name) and not is_ignored(name):
                try:
                    cases.append(self._open(name))
                except InputError as error:
                    passed_over[name] = str(error)
        if cases:
            for name, reason in passed_over.items():
                warn(str(self.path / name), f"passed over: {reason}")
        self._not_cases = passed_over
        return cases

    def scenario(
        self, name: str, domain: str | None, profiles: Sequence[str] | None, seats: int | None
    ) -> Scenario:
        """A playable scenario from the folder's files.

        `seats` is how many profiles are expected where none are named. None expects any number.
        """
        if profiles is not None and (isinstance(profiles, str) or not 2 <= len(profiles) <= MAX_SEATS):
            raise InputError(f"name from two profiles to {MAX_SEATS}, one for each side")
        source = self._domain(domain, profiles, seats)
        with place(self.path / source.name):
            held = source.held_profiles()
        if held is None:
            sides = self._profile_files(source, profiles, seats)
            where = f"{self.path / source.name}, the domain of {joined(side.name for side in sides)}"
        else:
            where = str(self.path / source.name)
            with place(where):
                if source.agreement:
                    _check_voters(source.agreement, held, profiles, seats)
                sides = _pick_held(held, profiles, seats)
        with place(where):
            issues = source.issues()
            check_issues(issues)
        chosen = self._read_profiles(source, issues, sides, held is not None)
        scenario = Scenario(name, issues, chosen, source.description, source.unit, source.agreement)
        with place(self.path):
            if Path(source.name).suffix.lower() not in _READERS:
                scenario = _as_stored(scenario)
            check_scenario(scenario)
        for file, reason in self._unreadable.items():
            warn(str(self.path / file), f"passed over: {reason}")
        return scenario

    def choices_of_profiles(self, domain: str | None, seats: int | None) -> list[Sequence[str]]:
        """Each way to choose a profile for every seat, in any order. There is none if no choice is left open."""
        source = self._domain(domain, None, seats)
        with place(self.path / source.name):
            held = source.held_profiles()
        names = [side.name for side in (self._all("profile", source) if held is None else held)]
        if seats is None or len(names) <= seats or source.agreement:  # a vote is among all its profiles
            return []
        with place(self.path):
            check_limit(math.comb(len(names), seats), MAX_CHOICES, "choices of profiles")
        return list(combinations(names, seats))

    def has_one_side(self, domain: str | None) -> bool:
        """Whether it is one side's own, as for a private seat. A file that cannot be read may be the other side's."""
        source = self._domain(domain, None, None)
        with place(self.path / source.name):
            held = source.own_profiles()
        if held is not None:
            return len(held) == 1
        return len(self._all("profile", source)) == 1 and not self._unreadable

    def part(self, name: str, domain: str | None, profile: str | None) -> Scenario:
        """As `scenario`, but it need not be playable: it has the one `profile`, or however many there are."""
        named = None if profile is None else [profile]
        source = self._domain(domain, named, None)
        with place(self.path / source.name):
            held = source.own_profiles()
            sides = _held_by_name(held, named) if held and named else held
            issues = source.issues()
            check_issues(issues)
            if named and held is not None and not held:
                raise InputError(f"it has no profile {profile!r}, nor any other")
        if sides is None:
            sides = self._all("profile", source) if profile is None else [self._named(profile, "profile")]
            self._check_format(source, sides)
        chosen = self._read_profiles(source, issues, sides, held is not None)
        return _as_stored(Scenario(name, issues, chosen, source.description, source.unit, source.agreement))

    def _read_profiles(
        self, source: Document, issues: Sequence[Issue], sides: Sequence[Document], held: bool
    ) -> tuple[Profile, ...]:
        """If several profiles are wrong, one error names all the mistakes."""
        profiles, errors = [], []
        for side in sides:
            try:
                profiles.append(side.profile(source, issues))
                check_profile(profiles[-1], issues)
            except InputError as error:
                errors.append(f"{self.path / (source if held else side).name}: {error}")
        if errors:
            raise InputError("\n".join(dict.fromkeys(errors)))
        return tuple(profiles)

    def _open(self, name: str) -> Document:
        if name not in self._opened and _is_spreadsheet(name):
            from negobus.scenarios.spreadsheets.case import SpreadsheetFile

            self._opened[name] = SpreadsheetFile(self.path / name)
        elif name not in self._opened:
            read = _reader(Path(name).suffix.lower())
            self._opened[name] = read(name, read_text(self.path / name))
        return self._opened[name]

    @cached_property
    def _documents(self) -> list[Document]:
        names = [name for name in self._files if not _is_spreadsheet(name)]
        with place(self.path):
            check_limit(len(names), MAX_FILES, "files to choose from")
        documents = []
        for name in names:
            if not is_ignored(name):
                try:
                    documents.append(self._open(name))
                except InputError as error:
                    self._unreadable[name] = str(error)
        return [document for document in documents if document.role]

    def _all(self, role: Role, like: Document | None = None) -> list[Document]:
        return [d for d in self._documents if d.role == role and (like is None or type(d) is type(like))]

    def _matches(self, name: str) -> list[str]:
        """The files that a name may mean.

        A file may be named without its extension, or by its path, as a shell completes it.
        """
        with suppress(OSError, ValueError):
            name = Path(name).name if Path(name).parent.samefile(self.path) else name
        files = [name] if name in self._files else [file for file in self._files if Path(file).stem == name]
        return [file for file in files if not _is_spreadsheet(file)] or files

    def _named(self, name: str, role: Role) -> Document:
        matches = self._matches(name)
        if len(matches) != 1:
            choices = _listing(self._all(role))
            advice = f". The folder's {role}s are:{choices}" if choices else ""
            raise InputError(self._why_not(name, matches) + advice)
        with place(self.path / matches[0]):
            document = self._open(matches[0])
            if document.role != role:
                other = f", but a {document.role}" if document.role else ""
                advice = ". A scenario is named by its folder" if document.role == "profile" else ""
                raise InputError(f"it is not a {role}{other}{advice}")
        return document

    def _why_not(self, name: str, matches: Sequence[str]) -> str:
        """Why the name picks no single one of the files that can be read."""
        path = self.path / name
        if matches:
            return f"{path} may be {' or '.join(matches)}: give its extension too"
        if not os.path.exists(path):  # noqa: PTH110 - unlike Path, it takes an overlong name for no file
            return f"{self.path} has no file {name!r}"
        if path.is_dir():
            return f"{path} is a folder, and not a file of the scenario"
        if not _has_reader(path):
            suffixes = ", ".join([*_READERS, *_SPREADSHEETS, *_installed_suffixes()])
            return f"{path} is not in a format that is read: a scenario's files end in {suffixes}"
        return f"{name!r} is not the name of a file in {self.path} itself, where all of a scenario's files must be"

    def _domain(self, name: str | None, profiles: Sequence[str] | None, seats: int | None) -> Document:
        """The domain of this name, or else the folder's only one."""
        if name:
            return self._named(name, "domain")
        files = self._matches(profiles[0]) if profiles and not self.cases else []
        with place(self.path / "".join(files[:1])):
            like = self._open(files[0]) if len(files) == 1 else None
        domains = self._all("domain", like) or self._all("domain") or self.cases
        if len(domains) > 1:
            raise InputError(
                f"{self.path} has {len(domains)} domains. Choose one with --domain FILE:{_listing(domains)}"
                + ("" if profiles else self._profile_advice(seats))
            )
        if domains:
            return domains[0]
        embedding = [d for d in self._all("profile", like) if d.name.lower().endswith(".json")]
        if not embedding or self._unreadable:
            raise self._lack(
                "no domain" if self._documents else "no scenario in TOML, XML, JSON, YAML, CSV or xlsx"
            )
        if len({type(profile) for profile in embedding}) > 1:
            raise InputError(
                f"{self.path} has profiles in two formats. Choose {_choice(seats)}:{_listing(embedding)}"
            )
        return like or embedding[0]

    def _profile_advice(self, seats: int | None) -> str:
        found = self._all("profile")
        choice = _choice(seats).replace(" with", " profiles with")
        return f"\nand {choice}:{_listing(found)}" if len(found) > (seats or 2) else ""

    def _profile_files(
        self, domain: Document, names: Sequence[str] | None, seats: int | None
    ) -> Sequence[Document]:
        sides = [self._named(name, "profile") for name in names] if names else self._all("profile", domain)
        if len(sides) < 2:
            raise self._lack(f"only one profile, {sides[0].name}" if sides else "no profile")
        if not names and (misfit := _misfit(sides, seats)):
            raise InputError(f"{self.path} has {misfit}")
        self._check_format(domain, sides)
        return sides

    def _check_format(self, domain: Document, sides: Sequence[Document]) -> None:
        for side in sides:
            if type(side) is not type(domain):
                raise InputError(f"{self.path / side.name} is not in the format of its domain, {domain.name}")

    def _lack(self, what: str) -> InputError:
        """The error for a folder that lacks something.

        A file that could not be read is the likely cause, so it comes first.
        """
        if self._unreadable:
            causes = [f"{self.path / name}: {reason}" for name, reason in self._unreadable.items()]
            return InputError("\n".join(causes[:10]))
        if others := [document for document in self._opened.values() if document.role is None]:
            what += (
                f". By their type or first tag, these are neither a domain nor a profile:{_listing(others)}"
            )
        if not self._documents:
            if (self.path / "run.sqlite").is_file():
                return InputError(f"{self.path} holds a run's results, and not a scenario's files")
            if inner := self._scenario_below(MAX_DEPTH + 1):
                what += ("\n" if others else ". ") + f"Name a folder inside it, such as {inner}"
            what += "".join(f"\n{name}: {reason}" for name, reason in list(self._not_cases.items())[:10])
        return InputError(f"{self.path} has {what}")

    def _scenario_below(self, depth: int) -> Path | None:
        """The first folder that has a domain or a profile, within so many levels."""
        for path in self.subfolders if depth else ():
            with suppress(InputError):
                folder = Folder(path)
                if found := path if folder._documents or folder.cases else folder._scenario_below(depth - 1):
                    return found
        return None


def _as_stored(scenario: Scenario) -> Scenario:
    """The scenario with the types that a run's store gives back.

    Another package's reader may give 1 for 1.0, or a list.
    """
    try:
        return msgspec.convert(msgspec.to_builtins(scenario), Scenario)
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"the reader of its format gave an invalid scenario: {error}") from None


def _check_voters(
    agreement: Agreement, held: Sequence[Document], names: Sequence[str] | None, seats: int | None
) -> None:
    """Refuse a choice of profiles that could pass no deal.

    A vote keeps its quorum and its vetoes whichever profiles play.
    """
    count = len(names) if names else min(seats or len(held), len(held))
    advice = f"Play all {len(held)} profiles, with {len(held)} seats, or change its [agreement]"
    if count < agreement.quorum:
        raise InputError(
            f"a deal needs {agreement.quorum} votes, but only {count} sides would play. {advice}"
        )
    for veto in agreement.vetoes if names else ():
        if veto not in (names or ()):
            raise InputError(f"{veto!r} has a veto, but is not among the chosen profiles. {advice}")


def _pick_held(
    held: Sequence[Document], names: Sequence[str] | None, seats: int | None
) -> Sequence[Document]:
    if len(held) < 2:
        raise InputError(f"it needs a [profiles.NAME] table for each of the two sides, and has {len(held)}")
    if names is None:
        if misfit := _misfit(held, seats):
            raise InputError(f"it has {misfit}")
        return held
    return _held_by_name(held, names)


def _held_by_name(held: Sequence[Document], names: Sequence[str]) -> Sequence[Document]:
    by_name = {document.name: document for document in held}
    for name in names:
        if name not in by_name:
            raise InputError(f"it has no profile {name!r}. Its profiles are:{_listing(held)}")
    return [by_name[name] for name in names]


def _misfit(profiles: Sequence[Document], seats: int | None) -> str | None:
    """Why these profiles cannot all play, if they are not one for each seat."""
    found = len(profiles)
    if found == (seats or min(found, MAX_SEATS)):
        return None
    if seats and found < seats:
        return f"{found} profiles, too few for {seats} seats: use another, or name one twice with --profiles"
    all_of_them = f", or play with {found} seats" if seats and found <= MAX_SEATS else ""
    return f"{found} profiles. Choose {_choice(seats)}{all_of_them}:{_listing(profiles)}"


def _choice(seats: int | None) -> str:
    if seats == 2:
        return "two with --profiles P Q"
    return f"{seats or 'some'} with --profiles P Q {'R' if seats == 3 else '...'}"


def _listing(documents: Sequence[Document]) -> str:
    return listed_below([shlex.quote(document.name[:200]) for document in documents], 100)
