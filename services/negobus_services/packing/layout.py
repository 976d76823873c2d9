"""Gives each of the entrants' files a place in a pack.

Files that reach each other by relative paths stay together in one tree, such as `1/project/`. Of the folders above a
tree, no name is kept. An absolute path in an entrant becomes a relative one.
"""

import os
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, takewhile
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from negobus.errors import InputError
from negobus_agents.own_files import scripts
from negobus_services.packing.naming import located, named_paths, renamed
from negobus_services.packing.pack import MAX_BYTES, PYTHON, Pack
from negobus_services.runs.entrants import Entrant

MOST_STEPS_UP = 3
"""A file that is further from every folder of its entrant is taken to be named by an absolute path in the code."""


class Layout:
    """`files` holds each entrant's, by absolute paths. A folder among them is only made.

    `import_path` are folders that entrants may import from.
    `extras` are further files and folders to pack, such as a predictor model, each with the files that it stands for.
    With `anonymous`, a tree keeps the name of its top folder only if an entrant may need it.
    """

    def __init__(
        self,
        entrants: Sequence[Entrant],
        files: Sequence[Collection[Path]],
        import_path: Sequence[Path] = (),
        extras: Mapping[Path, Collection[Path]] = {},
        anonymous: bool = False,
    ) -> None:
        self._entrants = entrants
        self.files = {file for own in extras.values() for file in own}
        self.left_out: set[Path] = set()
        """The files that have no place, since no relative path leads an entrant to them."""
        tops = [path.parent if path.is_file() else path for path in extras]
        self._import_path = [r for r in import_path if any(f.is_relative_to(r) for own in files for f in own)]
        for entrant, own in zip(entrants, files, strict=True):
            if _has_folder(entrant):
                tops += self._tops_of(entrant, own)
        tops = list(dict.fromkeys([*tops, *self._import_path]))
        outermost = [top for top in tops if not any(other in top.parents for other in tops)]
        named = [top for top in outermost if top != Path.home() and (not anonymous or self._is_named(top))]
        self.trees = {
            top: PurePosixPath(str(number), top.name if top in named else "")
            for number, top in enumerate(outermost, start=1)
        }
        """The place in the pack of each tree's top folder."""

    def name_of(self, path: Path) -> str | None:
        """The place that a path of this machine has in the pack, or None if it lies in no tree."""
        top = next(filter(path.is_relative_to, self.trees), None)
        return None if top is None else str(self.trees[top] / path.relative_to(top).as_posix())

    def pack(self) -> Pack:
        """Read the files into a pack."""
        sizes = {file: file.stat().st_size for file in sorted(self.files) if file.is_file()}
        if (total := sum(sizes.values())) > MAX_BYTES:
            raise InputError(
                f"the agents' files take {total // 2**20:,} MB, and the limit is {MAX_BYTES // 2**20:,} MB. "
                f"The largest is {max(sizes, key=sizes.__getitem__)}."
            )
        return Pack(
            entrants=list(map(self._moved, self._entrants)),
            files={self._name(file): file.read_bytes() for file in sizes},
            executable=[self._name(file) for file in sizes if os.access(file, os.X_OK)],
            folders=[self._name(folder) for folder in sorted(self.files) if folder.is_dir()],
            import_path=list(map(self._name, self._import_path)),
        )

    def _is_named(self, top: Path) -> bool:
        """Whether it is a package, or its name is written anywhere but in its own absolute path."""
        texts = chain(
            (e.title for e in self._entrants), map(scripts.text_of, filter(Path.is_file, self.files))
        )
        return (top / "__init__.py").is_file() or any(
            top.name in text.replace(str(top), "") for text in texts
        )

    def _name(self, path: Path) -> str:
        name = self.name_of(path)
        assert name is not None
        return name

    def _tops_of(self, entrant: Entrant, own: Collection[Path]) -> list[Path]:
        """The folders that must be kept whole, so that the entrant finds each of its files as it does here."""
        folder = entrant.folder.resolve()
        anchors, tops = [folder, *self._import_path], [folder]
        for text, path in named_paths(entrant).items():
            if any(file.is_relative_to(path) for file in own):
                anchors.append(path if path.is_dir() else path.parent)
                is_relative = not _must_be_renamed(text, path, folder)
                tops.append(Path(os.path.commonpath([folder, anchors[-1]])) if is_relative else anchors[-1])
        for file in own:
            if (top := _nearest_top(file, anchors)) is None:
                self.left_out.add(file)
            else:
                self.files.add(file)
                # A package is imported by its folder's name, so that folder must be in the tree.
                tops += [top, *takewhile(lambda above: (above / "__init__.py").is_file(), file.parents)]
        return tops

    def _moved(self, entrant: Entrant) -> Entrant:
        """The entrant with the paths that it has in the pack.

        It keeps its title, on which the draws of its negotiations depend.
        """
        if not _has_folder(entrant):
            return replace(entrant, directory=None)
        folder, paths = entrant.folder.resolve(), named_paths(entrant)

        def rename(text: str, _is_agent: bool) -> str:
            path = paths[text]
            if str(path) == sys.executable:
                return PYTHON
            if not _must_be_renamed(text, path, folder) or not any(
                f.is_relative_to(path) for f in self.files
            ):
                return text
            return "./" + Path(os.path.relpath(self._name(path), self._name(folder))).as_posix()

        moved = replace(renamed(entrant, rename), directory=self._name(folder))
        return moved if moved.title == entrant.title else replace(moved, label=entrant.title)


def _has_folder(entrant: Entrant) -> bool:
    return (entrant.kind.needs_folder and not entrant.kind.is_team) or entrant.voice is not None


def _must_be_renamed(text: str, path: Path, folder: Path) -> bool:
    """Whether the text is an absolute path, or leads through a link."""
    return os.path.isabs(text) or text.startswith("~") or path != located(text, folder)  # noqa: PTH117


def _nearest_top(file: Path, anchors: Iterable[Path]) -> Path | None:
    """The folder that holds the file and the nearest anchor. One above a user's home is too far."""
    for steps in range(MOST_STEPS_UP + 1):
        for anchor in anchors:
            top = (anchor, *anchor.parents)[min(steps, len(anchor.parents))]
            if file.is_relative_to(top) and not (steps and (top in Path.home().parents or top == top.parent)):
                return top
    return None
