"""One reading of one of an agent's files: its digest, and a name that stays the same when the project moves."""

import functools
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from negobus_agents.own_files.reports import Signature, signature_of

MISSING = "missing"
"""The digest of a path at which there is no file that can be read."""
OVERWRITTEN = "overwritten"
"""The digest of a file that changed between the agent's reading and the run's."""
_IN_FOLDER = "./"


class Seen(Struct, frozen=True, omit_defaults=True):
    """A file as the agent found it. With no `path` it is a part that has no file, such as a package's version.

    `name` stays the same when the project moves. For a file that is on the import path it counts from there,
    and for any other it is `near`, the path from the agent's working folder.
    """

    name: str
    digest: str
    path: str = ""
    near: str = ""
    always: bool = False
    """The agent reads it whenever it loads. So if the run does not know it, the agent has changed."""

    @property
    def shown(self) -> str:
        far = self.name.startswith(_IN_FOLDER + "../../")
        return self.path if far else self.name.removeprefix(_IN_FOLDER)

    def place(self, folder: Path, roots: Sequence[str]) -> Path:
        """Where an agent would find it that works in `folder` and imports from `roots`."""
        imported = [] if self.name == self.near else [Path(root, self.name) for root in roots]
        if Path(self.path) in imported and signature_of(self.path):
            return Path(self.path)
        near = Path(os.path.normpath(folder / self.near))
        # A file that was in the working folder may be there still, though the command is given elsewhere.
        return next((path for path in (*imported, near, Path(self.path)) if signature_of(path)), near)


def near(path: str | Path, folder: Path) -> str:
    try:
        return _IN_FOLDER + Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # it is on another drive
        return str(path)


@functools.lru_cache(maxsize=2**14)
def digest_of(path: str, signature: Signature) -> str:
    """A digest of the file as it was when it had this signature. It is read once, however many use it."""
    if signature is None:
        return MISSING
    try:
        with Path(path).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return MISSING
    # The last of a signature also changes with the file's permissions and links, which leave its contents alone.
    return digest if (signature_of(path) or ())[:-1] == signature[:-1] else OVERWRITTEN
