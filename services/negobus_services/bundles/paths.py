"""Finds the paths of this machine in text, and writes others in their place."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath

_EVERYWHERE = {"bin", "dev", "etc", "lib", "proc", "run", "sys", "usr"}
"""Top folders that every machine has, and whose next level tells nothing of this one."""
_REST = r"""(?:[\\/][^\s"'`,;:=|<>(){}\[\]*?]*)?"""


class MachinePaths:
    """A path is this machine's if it begins as one of those `known` does, as in /home/NAME or /data/LAB."""

    def __init__(self, known: Iterable[Path]) -> None:
        paths = {path for path in (*known, Path.home()) if path.is_absolute() and len(path.parts) > 1}
        self.beginnings = {p if p.parts[1] in _EVERYWHERE else Path(*p.parts[:3]) for p in paths}
        self.beginnings -= {Path(tempfile.gettempdir()), Path("/tmp")}
        # A path in text ends at a space, unless it is known to go on.
        spaced = {above for path in paths for above in (path, *path.parents) if " " in above.name}
        longest_first = sorted(self.beginnings | spaced, key=lambda path: len(str(path)), reverse=True)
        starts = "|".join(map(_as_written, longest_first)) or "(?!)"
        self._pattern = re.compile(rf"(?P<interpreter>^#! ?)?(?P<path>(?:{starts})(?![\w-]){_REST})")

    def is_in(self, text: str) -> bool:
        return self._pattern.search(text) is not None

    def replaced_in(self, text: str, relative: Callable[[Path], str | None] = lambda _: None) -> str:
        """Each path becomes the one that `relative` gives for it, or else its last name, which a PATH may find."""

        def replace(found: re.Match[str]) -> str:
            path = Path(os.path.normpath(found["path"]))
            if found["interpreter"]:
                return f"#!/usr/bin/env {path.name}"
            other = relative(path) or ("." if path in self.beginnings and not path.suffix else path.name)
            return other + "/" * found["path"].endswith(("/", "\\"))

        return self._pattern.sub(replace, text)


def _as_written(path: PurePath) -> str:
    """A pattern for the path with either separator, doubled or not.

    A folder such as /app could also be the end of a URL or a word.
    """
    names = [path.drive, *path.parts[1:]]
    return (r"(?<![\w.)}])" if len(names) == 2 else "") + r"(?:/|\\{1,2})".join(map(re.escape, names))
