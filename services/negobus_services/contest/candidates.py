"""Tells a team's own agent from the other agents in its repository: sparring partners, drafts and templates."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from negobus_agents.catalog import BUILT_IN
from negobus_services.contest.imports import Sources, code_of, imports_in, text_of
from negobus_services.system.bundled import bundled

MAX_DEPTH = 8
"""How many of a team's own classes may stand between its agent and ours."""

_CLASS = re.compile(r"^class[ \t]+(\w{1,200})[ \t]*\(([^()]{0,500})\)", re.MULTILINE)
_OUR_CLASSES = {"Agent", "Bidding", *(place.rpartition(":")[2] for place in BUILT_IN.values())}
_MODULE_OF_AGENTS = re.compile(
    r"(anl|anl_agents|negmas_genius_agents|negobus_agents)(\..*)?|negmas\.(.*\.)?g?negotiators(\..*)?"
)
_TEST = re.compile(r"tests?|test_.*|.*_test|conftest|examples?|opponents?|node_modules", re.IGNORECASE)
_SUPPORTING_FILE = re.compile(
    r"(.*[ _-])?(eval|evaluate|evaluation|sparring|opponent|rival|competitor|baseline|bench|benchmark|compare"
    r"|comparison|ablation|experiment|tutorial|practice|draft|old|legacy|backup|archive|template|example"
    r"|script|helper|tool|dummy)s?([ _-].*)?",
    re.IGNORECASE,
)
_SUPPORTING_CLASS = re.compile(r"(Dummy|Sparring|Baseline|Mock|Fake|Stub|_)\w*|\w*Opponent\d*")
_BASE_CLASS = re.compile(r"_?(Base|Abstract)([A-Z]\w*)?|\w*(Base|Mixin)")
_USUAL_NAMES = ("agent", "myagent", "my_agent")
# The league's kit for 2024 has a myagent.py that offers at random, and accepts twice its reservation value.
_KIT_STRATEGY = (
    re.compile(r"> \(?2 \* self\.ufun\.reserved_value"),
    re.compile(r"(return|REJECT_OFFER,)\s{1,40}random\.choice\(self\.rational_outcomes\)"),
)


class Candidate(NamedTuple):
    """A class that derives from an agent class. `file` is relative to the team's home folder."""

    file: Path
    name: str
    bases: frozenset[str]

    @property
    def depth(self) -> int:
        return len(self.file.parts)

    def __str__(self) -> str:
        return f"{self.file}:{self.name}"


def is_a_test(path: Path) -> bool:
    return any(map(_TEST.fullmatch, path.with_suffix("").parts))


def is_set_aside(file: Path) -> bool:
    """Whether one of its folders is named like that of tests, examples, sparring partners or old versions."""
    return any(_TEST.fullmatch(name) or _SUPPORTING_FILE.fullmatch(name) for name in file.parent.parts)


def has_usual_name(file: Path) -> bool:
    return file.stem.lower() in (*_USUAL_NAMES, "main")


def agent_classes(home: Path, files: list[Path]) -> list[Candidate]:
    agents, classes = set(_OUR_CLASSES), []
    for file in files:
        code = code_of(file)
        original: dict[str, str] = {}
        for statement in imports_in(code):
            original |= statement.names
            if _MODULE_OF_AGENTS.fullmatch(statement.module):
                agents.update(statement.names.values())
        for name, listed in _CLASS.findall(code):
            written = [base.strip().rpartition(".")[2] for base in listed.split(",")]
            bases = frozenset(original.get(base, base) for base in written)
            classes.append(Candidate(file.relative_to(home), name, bases))
    agents.update(base for cls in classes for base in cls.bases if base.endswith("Negotiator"))
    for _ in range(MAX_DEPTH):
        agents.update([cls.name for cls in classes if cls.bases & agents])
    return [cls for cls in classes if cls.bases & agents]


def most_derived(found: list[Candidate]) -> list[Candidate]:
    bases = {base for cls in found for base in cls.bases - {cls.name}}
    return [cls for cls in found if cls.name not in bases] or found


class Choice:
    """`team_names` are those of the submission and of the folders around `home`."""

    def __init__(self, home: Path, sources: Sources, team_names: list[str]) -> None:
        self._home, self._sources = home, sources
        self._team_names = {name for team in team_names for name in _runs_of_words(team)}

    def narrow(self, found: list[Candidate]) -> list[Candidate]:
        """The candidates that may be the team's agent. Filters apply from the surest down, but never leave none."""
        signs: list[Callable[[list[Candidate]], list[Candidate]]] = [
            _not_only_a_base,
            self._not_a_template,
            self._not_supporting,
            self._not_below_the_namesake,
            most_derived,
            lambda left: [cls for cls in left if cls.file.stem.lower() in _USUAL_NAMES],
            lambda left: list(filter(self._is_namesake, left)),
            lambda left: [cls for cls in left if cls.file.stem.lower() == "main"],
            self._imported_by_main,
            self._at_the_top,
        ]
        for sign in signs:
            if len(found) > 1:
                found = sign(found) or found
        return found

    def _not_a_template(self, found: list[Candidate]) -> list[Candidate]:
        starter = _without_class_names(text_of(bundled("agents/python") / "agent.py"))
        texts = {file: text_of(self._home / file) for file in {cls.file for cls in found}}
        templates = {
            file
            for file, text in texts.items()
            if _without_class_names(text) == starter or all(part.search(text) for part in _KIT_STRATEGY)
        }
        return [cls for cls in found if cls.file not in templates]

    def _not_supporting(self, found: list[Candidate]) -> list[Candidate]:
        """Drop those named like a sparring partner or an example, but not for a file that is named after the team."""

        def supports(cls: Candidate) -> bool:
            parts = [part for part in cls.file.with_suffix("").parts if _joined(part) not in self._team_names]
            return bool(_SUPPORTING_CLASS.fullmatch(cls.name) or any(map(_SUPPORTING_FILE.fullmatch, parts)))

        return [cls for cls in found if not supports(cls)]

    def _not_below_the_namesake(self, found: list[Candidate]) -> list[Candidate]:
        depths = [cls.depth for cls in found if self._is_namesake(cls)]
        return [cls for cls in found if depths and cls.depth <= min(depths)]

    def _is_namesake(self, cls: Candidate) -> bool:
        names = (re.sub(r"(agent|negotiator|bot)$", "", _joined(name)) for name in (cls.file.stem, cls.name))
        return any(name in self._team_names for name in names if name not in ("my", "main"))

    def _imported_by_main(self, found: list[Candidate]) -> list[Candidate]:
        """The candidates that main.py imports. In the league's kit for 2026, it imports the entry to try it out."""
        main = self._home / "main.py"
        return self._imported_by([main], found) if main.is_file() else []

    def _at_the_top(self, found: list[Candidate]) -> list[Candidate]:
        """The candidates nearest the top. None if one imports a deeper candidate, since either could be the entry."""
        least = min(cls.depth for cls in found)
        top, below = ([cls for cls in found if (cls.depth == least) == wanted] for wanted in (True, False))
        return [] if self._imported_by(list({self._home / cls.file for cls in top}), below) else top

    def _imported_by(self, files: list[Path], found: list[Candidate]) -> list[Candidate]:
        imported = {
            path
            for file in files
            for statement in imports_in(text_of(file))
            for path in self._sources.imported_by(file, statement)
        }
        return [cls for cls in found if self._home / cls.file in imported]


def _not_only_a_base(found: list[Candidate]) -> list[Candidate]:
    derived = set(most_derived(found))
    return [cls for cls in found if cls in derived or not _BASE_CLASS.fullmatch(cls.name)]


def _without_class_names(text: str) -> str:
    return _CLASS.sub("", text)


def _joined(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()


def _runs_of_words(name: str) -> Iterator[str]:
    """Each run of consecutive words in the name, joined, so that deep-blue-main matches an agent DeepBlue."""
    words = re.findall(r"[^\W_]+", name.casefold())
    for start in range(len(words)):
        yield from ("".join(words[start:end]) for end in range(start + 1, len(words) + 1))
