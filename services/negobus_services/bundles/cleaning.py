"""Takes secrets and this machine's paths out of all that goes into a bundle, and keeps a note of what it changed."""

import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec.structs import replace

from negobus.errors import InputError
from negobus_agents.own_files import scripts
from negobus_schemas.play import Fault
from negobus_schemas.scenario import Scenario
from negobus_services.bundles.credentials import Secrets, blanked, holds_credentials
from negobus_services.bundles.paths import MachinePaths
from negobus_services.bundles.sources import Source
from negobus_services.packing.layout import Layout
from negobus_services.packing.naming import named_paths
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.settings import AS_OPPONENT

_PLAIN_WORDS = re.compile(r"(?:[A-Za-z']{1,30}(?:[ ,]+|(?=:)|$)){0,12}")


class Cleaner:
    """`places` are further paths of this machine. The files to `keep` are left as they are."""

    def __init__(
        self, sources: Sequence[Source], layout: Layout, places: Collection[Path], keep: Collection[Path]
    ) -> None:
        self.without_secrets: list[str] = []
        self.without_paths: list[str] = []
        """Both hold the names of files in the bundle, and the titles of entrants."""
        self._sources, self._layout, self._keep = sources, layout, keep
        self._paths = MachinePaths(
            [*places, *layout.files, *(p for each in sources for p in _paths_of(each))]
        )
        self._secrets = Secrets()
        self._secrets.note(dict(os.environ))
        for entrant in (source.entrant for source in sources):
            self._secrets.note(entrant.params)
            self._secrets.note_text(entrant.typed)
            for variable in re.findall(r'"key_variable": ?"(\w+)"', replace(entrant, label=None).title):
                self._secrets.note(os.environ.get(variable), "api_key")

    def files(self, files: dict[str, bytes]) -> dict[str, bytes]:
        """The files without secrets and paths.

        Call this first, since a secret that is found in a file is taken out of everything else too.
        """
        by_name = {self._layout.name_of(path): path for path in self._layout.files}
        paths = {name: by_name.get(name, Path(name)) for name in files}
        texts = {
            name: content.decode(errors="surrogateescape")
            for name, content in files.items()
            if paths[name] not in self._keep
        }
        # Libraries hold examples of keys, and so do random bytes.
        own = [name for name in texts if "node_modules" not in PurePosixPath(name).parts]
        for name in own:
            if "\0" not in texts[name]:
                self._secrets.note_text(
                    texts[name], scripts.is_code(paths[name]) and paths[name].suffix != ".sh"
                )
        stores = {name for name in own if holds_credentials(name) and not scripts.is_code(paths[name])}
        cleaned = {name: self._file(name, paths[name], text, name in stores) for name, text in texts.items()}
        return files | {name: text.encode(errors="surrogateescape") for name, text in cleaned.items()}

    def entrants(self, packed: Sequence[Entrant]) -> list[Entrant]:
        """The entrants without secrets and paths. One whose title held a path or a secret gets a label without it."""
        cleaned = []
        titles = {entrant.title.removesuffix(AS_OPPONENT) for entrant in packed}
        labels: dict[str, str] = {}
        for entrant, source in zip(packed, self._sources, strict=True):
            parts = [entrant.agent, entrant.params, entrant.voice]
            hidden = _in_strings(parts, self._secrets.removed_from)
            agent, params, voice = _in_strings(hidden, lambda text, at=source: self._moved(text, at))
            now = replace(entrant, agent=agent, params=params, voice=voice)
            was = entrant.title.removesuffix(AS_OPPONENT)
            if self.text(was) != was or now.title != entrant.title:
                labels.setdefault(was, _unused(self.text(was), (titles - {was}) | set(labels.values())))
                now = replace(now, label=labels[was] + entrant.title.removeprefix(was))
            self.without_secrets += [now.title] * (hidden != parts)
            self.without_paths += [now.title] * ([agent, params, voice] != hidden)
            cleaned.append(now)
        return cleaned

    def scenario(self, scenario: Scenario) -> Scenario:
        profiles = [replace(p, story=self.text(p.story)) if p.story else p for p in scenario.profiles]
        name, description = self.text(scenario.name), self.text(scenario.description)
        return replace(scenario, name=name, description=description, profiles=tuple(profiles))

    def fault(self, fault: Fault | None) -> Fault | None:
        return fault and Fault(fault.seat, self.text(kind_of_fault(fault.reason)))

    def text(self, text: str) -> str:
        return self._paths.replaced_in(self._secrets.removed_from(text))

    def _file(self, name: str, path: Path, text: str, is_store: bool) -> str:
        hidden = self._secrets.removed_from(blanked(name, text) if is_store else text)
        reader = next((source for source in self._sources if path in source.files), None)
        moved = self._moved(hidden, reader)
        if "\0" in moved:  # it is no text, and a change to its length would spoil it
            self._check_binary(path, text)
            return text
        self.without_secrets += [name] * (hidden != text)
        self.without_paths += [name] * (moved != hidden)
        return moved

    def _check_binary(self, path: Path, text: str) -> None:
        for form in (text, text.replace("\0", "")):  # the second finds text in UTF-16
            found = "a secret" if self._secrets.removed_from(form) != form else None
            if found := found or ("a path of this machine" if self._paths.is_in(form) else None):
                raise InputError(
                    f"{path} holds {found}, which cannot be taken out, since the file is not text. "
                    "Make the file without it, or add --keep FILE to bundle it as it is."
                )

    def _moved(self, text: str, source: Source | None) -> str:
        """The text with this machine's paths made relative to the agent's folder, which is where the agent works."""
        home = source and self._layout.name_of(source.entrant.folder)

        def relative(path: Path) -> str | None:
            name = self._layout.name_of(path)
            return "./" + Path(os.path.relpath(name, home)).as_posix() if name and home else None

        return self._paths.replaced_in(text, relative)


def kind_of_fault(reason: str) -> str:
    """The plain words that begin a reason, such as "raised KeyError". The rest is an agent's, and may be anything."""
    words = _PLAIN_WORDS.match(reason)
    return words[0].rstrip(" ,") if words else ""


def _paths_of(source: Source) -> Iterator[Path]:
    if source.entrant.directory:
        yield source.entrant.folder
    yield from (Path(seen.path) for seen in source.known.seen.values() if seen.path)
    yield from map(Path, source.known.outputs)
    named = [*named_paths(source.entrant).values(), Path(sys.executable)]
    yield from (path for path in named if not path.is_relative_to("/usr") and not path.is_relative_to("/bin"))


def _in_strings(value: Any, change: Any) -> Any:
    match value:
        case str():
            return change(value)
        case dict():
            return {change(key): _in_strings(member, change) for key, member in value.items()}
        case list() | tuple():
            return [_in_strings(member, change) for member in value]
    return value


def _unused(label: str, taken: Collection[str]) -> str:
    numbered = (f"{label} ({number})" for number in range(2, len(taken) + 3))
    return next(each for each in (label, *numbered) if each not in taken)
