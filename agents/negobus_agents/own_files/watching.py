"""Where a run learns of an agent's files: from its process's report, from its command, or from its class path."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from negobus_agents.genius_bridge.class_path import ClassPath
from negobus_agents.own_files import java_classes, scripts
from negobus_agents.own_files.named_files import NamedFiles
from negobus_agents.own_files.ownership import Ownership, is_installed, releases_of
from negobus_agents.own_files.readings import MISSING, Seen, digest_of, near
from negobus_agents.own_files.reports import (
    Line,
    Loaded,
    OpenedDatabase,
    Read,
    Signature,
    Started,
    Wrote,
    decode_lines,
    signature_of,
)

PACKAGE = "the package "
News = Seen | Wrote


class Source:
    """The files of an agent that works in `folder`. Those that it uses unseen are watched, by a `stat` each."""

    def __init__(self, folder: Path, run: Path) -> None:
        self.roots: list[str] = []
        """The agent's import path, once it has loaded."""
        self._folder, self._ownership = folder, Ownership([folder], [run])
        self._watched: dict[str, Signature] = {}
        self._may_write: set[str] = set()
        """Watched files that the agent may write unseen. One that changes while it plays is taken for its output."""

    def news(self) -> list[News]:
        """What the agent has read and written since the last call."""
        news: list[News] = []
        for path, before in list(self._watched.items()):
            now = signature_of(path)
            if path in self._may_write and (now != before or _has_write_ahead_log(path)):
                del self._watched[path]
                news.append(Wrote(path))
            elif now != before:
                self._watched[path] = now
                news.append(self._seen(path, now))
        return news

    def _watch(self, path: str, signature: Signature, may_write: bool = False) -> Seen:
        self._watched.setdefault(path, signature)
        if may_write:
            self._may_write.add(path)
        return self._seen(path, signature)

    def _seen(self, path: str, signature: Signature, always: bool = False) -> Seen:
        beside = near(path, self._folder)
        return Seen(
            self._name_on_import_path(path) or beside, digest_of(path, signature), path, beside, always
        )

    def _name_on_import_path(self, path: str) -> str | None:
        """None if an earlier folder of the import path has a file of that name, so that no two files share one."""
        holders = [root for root in self.roots if Path(path).is_relative_to(root)]
        if not holders:
            return None
        name = Path(path).relative_to(max(holders, key=len))
        first = next((root for root in self.roots if signature_of(Path(root, name))), None)
        return name.as_posix() if first is None or Path(first, name) == Path(path) else None

    def _own_files_of(self, command: list[str], folder: Path) -> list[Path]:
        return [
            file for file in scripts.files_of(command, folder) if self._ownership.owns(str(file.resolve()))
        ]


class Report(Source):
    """A Python agent's process. `strings` are its parameters, which may name files.

    If it `reloads` the agent for each negotiation, all that it loads is watched. After an edit that breaks the
    import it would report nothing, and the negotiation would be stored as the agent's fault.
    """

    def __init__(self, file: Path, folder: Path, run: Path, strings: list[str], reloads: bool) -> None:
        super().__init__(folder, run)
        self._file, self._taken, self._strings, self._reloads = file, 0, strings, reloads
        # Where each negotiation has a process of its own, they all report the same.
        self._loaded: Loaded | None = None
        self._handled: set[Line] = set()

    def news(self) -> list[News]:
        news: list[News] = []
        if (signature := signature_of(self._file)) and signature[1] > self._taken:
            with self._file.open("rb") as report:
                report.seek(self._taken)
                whole, newline, _ = report.read().rpartition(b"\n")
            self._taken += len(whole + newline)
            # The import path comes first, since files are named by it.
            for line in sorted(decode_lines(whole), key=lambda line: not isinstance(line, Loaded)):
                news += self._news_in(line)
        return news + super().news()

    def _news_in(self, line: Line) -> list[News]:
        if isinstance(line, Loaded):
            before, self._loaded = self._loaded, line
            return [] if line == before else list(self._load(line))
        if line in self._handled:
            return []
        self._handled.add(line)
        match line:
            case Read():
                return [self._reading(line)]
            case OpenedDatabase():
                return [self._watch(line.path, line.signature, may_write=True)]
            case Started():  # the program's code is the agent's. Other files in its command may be output.
                code = filter(scripts.is_code, self._own_files_of(list(line.command), Path(line.folder)))
                return [self._watch(str(file), signature_of(file)) for file in code]
            case Wrote():
                self._watched.pop(line.path, None)
                return [line]

    def _reading(self, read: Read, always: bool = False) -> Seen:
        if read.held or (self._reloads and always):
            self._watched.setdefault(read.path, read.signature)
        return self._seen(read.path, read.signature, always)

    def _load(self, loaded: Loaded) -> Iterator[Seen]:
        self.roots = loaded.roots
        self._ownership.add(loaded.roots, loaded.packages)
        # An installed file may have been imported before the agent was, so it need not be read each time.
        yield from (self._reading(read, always=not is_installed(read.path)) for read in loaded.reads)
        yield from (Seen(name, digest) for name, digest in loaded.parts.items())
        for package, folders in loaded.packages.items():
            for folder in folders:
                yield from (Seen(PACKAGE + name, version) for name, version in releases_of(package, folder))
        read = {read.path for read in loaded.reads}
        code = [Path(path) for path in sorted(read) if path.endswith(".py") and not is_installed(path)]
        named = NamedFiles(code, self._folder, [*self._strings, *loaded.strings])
        for path in filter(self._ownership.owns, named.native()):
            if named.may_save(path) or path not in read:
                yield self._watch(path, signature_of(path), named.may_save(path))
        for path in filter(self._ownership.owns, named.absent()):
            yield self._watch(path, None, may_write=True) if named.may_save(path) else self._seen(path, None)


class Program(Source):
    """The files that a program's command and scripts name. Make it before the program starts.

    Nothing shows when a program reads a file, or who writes one. So a change to its code counts at once, and any
    other file that changes while it plays is taken for its output.
    """

    def __init__(self, command: list[str], folder: Path, run: Path, strings: list[str]) -> None:
        super().__init__(folder, run)
        files = self._own_files_of([*command, *strings], folder)
        code = list(filter(scripts.is_code, files))
        self._first = [self._watch(str(file), signature_of(file), file not in code) for file in files]
        absent = filter(self._ownership.owns, NamedFiles(code, folder, [*command, *strings]).absent())
        self._first += [self._watch(path, None, may_write=True) for path in absent]

    def news(self) -> list[News]:
        first, self._first = self._first, []
        return [*first, *super().news()]


class GeniusClasses(Source):
    """The classes that a Genius party can reach. Each negotiation has a new Java process, which reads them anew."""

    def __init__(self, spec: str, folder: Path, run: Path) -> None:
        super().__init__(folder, run)
        class_path = ClassPath(folder)
        self._party, self._entries = class_path.class_in(spec), class_path.entries
        self._files = [
            file
            for entry in self._entries
            for file in (entry.rglob("*.class") if entry.is_dir() else [entry])
        ]
        self._signatures: list[Signature] = []
        self._digests: dict[str, str] = {}

    def news(self) -> list[News]:
        signatures = list(map(signature_of, self._files))
        if signatures == self._signatures:
            return []
        self._signatures, self._digests = signatures, dict.fromkeys(self._digests, MISSING)
        try:
            self._digests |= java_classes.digests_by_package(self._party, self._entries)
        except (OSError, zipfile.BadZipFile):  # a jar is gone, or is being built again
            self._signatures = []
        return [
            Seen(f"the Java classes in {package or 'the unnamed package'}", digest)
            for package, digest in self._digests.items()
        ]


def _has_write_ahead_log(database: str) -> bool:
    """SQLite may keep changes in such a file, and leave the database's own as it is until later."""
    signature = signature_of(f"{database}-wal")
    return signature is not None and signature[1] > 0
