"""Keeps a run from mixing two versions of an agent's code or data."""

import os
import shutil
from collections.abc import Mapping

from negobus.errors import InputError
from negobus_agents.kinds.kind import Files
from negobus_agents.own_files.readings import Seen, near
from negobus_agents.own_files.reports import Loaded, Read, Wrote, decode_lines, reports_in, signature_of
from negobus_agents.own_files.watching import PACKAGE, GeniusClasses, News, Program, Report, Source
from negobus_services.playing.tournament.resume import VOID_SITTINGS, changed_agents
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.known_files import KnownFiles, files_key
from negobus_services.runs.store import Writer

MOST_OUTPUTS = 1000
"""An agent may write a file for each negotiation. Beyond this many, only those that it has also read are stored."""


class AgentFiles:
    """Make it before any agent starts. `admit` each process when it says hello, and `look` before rows are stored.

    As a context manager it takes a last look, for what the agents wrote after their last negotiation.
    `entrants` are those to follow in place of the run's own, each under the key at which its files are stored.
    """

    def __init__(self, store: Writer, entrants: Mapping[str, Entrant] | None = None) -> None:
        entrants = entrants or {files_key(i): entrant for i, entrant in enumerate(store.settings.entrants)}
        self.changed: dict[int, set[str]] = {}
        """For each entrant that has changed, the names of what did."""
        self._store, self._run = store, store.folder.resolve()
        self._keys, self._entrants = list(entrants), list(entrants.values())
        self._known = [KnownFiles.stored(store, key) for key in self._keys]
        self._folders = [entrant.folder.resolve() for entrant in self._entrants]
        self._outputs = {
            path
            for known, folder in zip(self._known, self._folders, strict=True)
            for then, beside in known.outputs.items()
            for path in (then, os.path.normpath(folder / beside))  # the project may have moved
        }
        """A file that any agent writes is a log or a cache, and no part of any agent's version."""
        self._outside_python = list(map(self._source_outside_python, range(len(self._entrants))))
        self._followed: dict[tuple[int, str], Source] = {}
        """By entrant and process."""
        self._clear_reports()

    def __enter__(self) -> "AgentFiles":
        return self

    def __exit__(self, *_: object) -> None:
        self._take([(entrant, news) for entrant, news in self._news() if isinstance(news, Wrote)])

    def folder_for(self, entrant: Entrant) -> str | None:
        """The run's folder, if the entrant's processes are to report their files there."""
        return str(self._run) if entrant.kind.files is Files.REPORTED else None

    def agrees(self, entrant: int, name: str) -> bool:
        """Whether the process, which does not play yet, has loaded the same files as the entrant's others."""
        return not any(self._is_change(entrant, news) for news in self._report(entrant, name).news())

    def admit(self, entrant: int, name: str) -> None:
        """Follow a process from now on. For an entrant's first, also check the files that it has yet to read."""
        is_first = all(index != entrant for index, _ in self._followed)
        if self._entrants[entrant].kind.files is Files.REPORTED:
            source = self._followed.setdefault((entrant, name), self._report(entrant, name))
        elif outside := self._outside_python[entrant]:
            source = self._followed[entrant, ""] = outside
        else:
            return
        news, known = self._news(), self._known[entrant]
        on_disk = known.changed_on_disk(self._folders[entrant], source.roots) if is_first else []
        self._take(news, [(entrant, seen) for seen in on_disk])
        if source.roots and not known.loaded and entrant not in self.changed:
            known.loaded = True
            known.save(self._store, self._keys[entrant])

    def look(self) -> None:
        """Take in what the agents have read and written since the last look."""
        if news := self._news():
            self._take(news)

    def refusal(self, playing: bool) -> InputError:
        """If play has begun, the results that referees still hold may be the changed agent's, and are given up."""
        if playing:
            self._void_held_results()
        return changed_agents(self._store, self.changed, self.changed)

    def _report(self, entrant: int, name: str) -> Report:
        file, strings = reports_in(self._run) / name, _strings_in(self._entrants[entrant].params)
        return Report(file, self._folders[entrant], self._run, strings, self._store.settings.forgets)

    def _source_outside_python(self, index: int) -> Source | None:
        entrant, folder = self._entrants[index], self._folders[index]
        if entrant.kind.files is Files.COMMAND:
            return Program(entrant.kind.words(entrant.agent), folder, self._run, _strings_in(entrant.params))
        if entrant.kind.files is Files.CLASS_PATH:
            return GeniusClasses(entrant.agent, folder, self._run)
        return None

    def _news(self) -> list[tuple[int, News]]:
        return [(entrant, news) for (entrant, _), source in self._followed.items() for news in source.news()]

    def _take(self, batch: list[tuple[int, News]], suspects: list[tuple[int, Seen]] | None = None) -> None:
        """Record first readings, and note the entrants whose files have changed. Of those, nothing is stored."""
        touched: set[int] = set()
        suspects = suspects or []
        while batch:
            suspected = len(suspects)
            for entrant, news in batch:
                if isinstance(news, Wrote):
                    touched |= self._add_output(news.path, entrant)
                elif self._is_change(entrant, news):
                    suspects.append((entrant, news))
                elif news.name not in self._known[entrant].seen and news.path not in self._outputs:
                    self._known[entrant].seen[news.name] = news
                    touched.add(entrant)
            # Another process may have written a suspect file, and said so after its report was read.
            batch = self._news() if len(suspects) > suspected else []
        for entrant, seen in suspects:
            if seen.path not in self._outputs:
                self.changed.setdefault(entrant, set()).add(self._described(entrant, seen))
        for entrant in touched - self.changed.keys():
            self._known[entrant].save(self._store, self._keys[entrant])

    def _is_change(self, entrant: int, news: News) -> bool:
        if isinstance(news, Wrote) or news.path in self._outputs:
            return False
        return self._known[entrant].is_contradicted_by(news)

    def _add_output(self, path: str, writer: int | None) -> set[int]:
        """Gives the entrants whose records this changes."""
        self._outputs.add(path)
        touched = set()
        for entrant, known in enumerate(self._known):
            if path in known.outputs or not (known.seen or entrant == writer):
                continue
            beside = near(path, self._folders[entrant])
            others = {name: seen for name, seen in known.seen.items() if seen.near != beside}
            if len(others) < len(known.seen) or (entrant == writer and len(known.outputs) < MOST_OUTPUTS):
                known.seen, known.outputs[path] = others, beside
                touched.add(entrant)
        return touched

    def _described(self, entrant: int, seen: Seen) -> str:
        if seen.name.startswith(PACKAGE):
            return f"{seen.name} is {seen.digest}, not {self._known[entrant].seen[seen.name].digest}"
        return seen.shown

    def _clear_reports(self) -> None:
        """An earlier command may have been killed before it read them, and its referees may hold results."""
        reports = reports_in(self._run)
        lines = [line for report in reports.glob("*") for line in decode_lines(report.read_bytes())]
        for path in {line.path for line in lines if isinstance(line, Wrote)} - self._outputs:
            for entrant in self._add_output(path, None):
                self._known[entrant].save(self._store, self._keys[entrant])
        reads = [line for line in lines if isinstance(line, Read)]
        reads += [read for line in lines if isinstance(line, Loaded) for read in line.reads]
        if any(
            read.path not in self._outputs and read.signature != signature_of(read.path) for read in reads
        ):
            self._void_held_results()
        shutil.rmtree(reports, ignore_errors=True)
        if any(entrant.kind.files is Files.REPORTED for entrant in self._entrants):
            reports.mkdir(parents=True, exist_ok=True)

    def _void_held_results(self) -> None:
        self._store.set_meta(VOID_SITTINGS, self._store.meta("sittings") or "0")


def _strings_in(value: object) -> list[str]:
    match value:
        case str():
            return [value]
        case dict():
            return _strings_in(list(value.values()))
        case list() | tuple():
            return [string for member in value for string in _strings_in(member)]
    return []
