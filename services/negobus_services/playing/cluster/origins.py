"""Turns the paths and names of unpacked entrants back into those that the command's machine would have stored."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from negobus_agents.own_files.readings import Seen, near
from negobus_schemas.play import Fault
from negobus_services.playing.cluster.identity import Identity
from negobus_services.playing.cluster.messages import Brief
from negobus_services.runs.entrants import Entrant, broker_names
from negobus_services.runs.known_files import KnownFiles
from negobus_services.runs.store import Store
from negobus_services.runs.store_format import Packed


class Origins:
    """`unpacked` are the entrants as they play here, with their files in `folder`."""

    def __init__(self, brief: Brief, folder: Path, unpacked: Sequence[Entrant]) -> None:
        self._entrants, self._folder, self._unpacked = brief.settings.entrants, folder, unpacked
        self._trees = {str(folder / name): origin for name, origin in brief.origins.items()}
        self._a_tree = re.compile(f"({'|'.join(map(re.escape, self._trees)) or '(?!)'})(?!\\w)")
        self._stems = dict(zip(broker_names(unpacked), broker_names(self._entrants), strict=True))
        self._renamed = any(
            (was.name, was.params) != (now.name, now.params)
            for was, now in zip(self._entrants, unpacked, strict=True)
        )

    def result(self, store: Store, packed: Packed) -> Packed:
        if not self._renamed and '"fault":null' in packed.row:  # nearly always, and then nothing is decoded
            return packed
        row, trace = store.row(packed.id), store.trace(packed.id)
        seated = [self._entrants[index] for index in store.plan.entrants_of(row.id)]
        row = replace(row, agents=tuple(e.name for e in seated), params=tuple(e.params for e in seated))
        if trace.route is not None:
            trace = replace(trace, route=(*trace.route[:2], *map(self._process, trace.route[2:])))
        if row.fault is not None:  # its reason may quote a path
            fault = Fault(row.fault.seat, self._in_text(row.fault.reason))
            row, trace = replace(row, fault=fault), replace(trace, ending=replace(trace.ending, fault=fault))
        return Packed.of(row, trace)

    def log(self, name: str) -> str:
        return "agent-" + self._process(name.removeprefix("agent-"))

    def identity(self, here: Identity) -> Identity:
        return Identity(here.versions, list(map(self._known_files, here.files, self._unpacked)))

    def _known_files(self, known: KnownFiles, entrant: Entrant) -> KnownFiles:
        home = Path(self._in_text(str(entrant.folder.resolve())))

        def moved(path: str, beside: str) -> tuple[str, str]:
            if self._a_tree.match(path):
                path = os.path.normpath(self._in_text(path))
            elif Path(path).is_relative_to(self._folder.parent):  # a relative path has led out of its tree
                path = os.path.normpath(home / beside)
            return path, near(path, home)

        def seen_there(seen: Seen) -> Seen:
            if not seen.path:
                return seen
            path, beside = moved(seen.path, seen.near)
            return replace(seen, name=beside if seen.name == seen.near else seen.name, path=path, near=beside)

        seen = {there.name: there for there in map(seen_there, known.seen.values())}
        return KnownFiles(seen, dict(moved(*output) for output in known.outputs.items()), known.loaded)

    def _process(self, name: str) -> str:
        stem, _, number = name.partition(".")
        return f"{self._stems[stem]}.{number}"

    def _in_text(self, text: str) -> str:
        return self._a_tree.sub(lambda tree: self._trees[tree[0]], text)
