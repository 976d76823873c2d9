"""Reading a user's text, writing a file whole, and other dealings with files that many parts have."""

import contextlib
import errno
import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from negobus.errors import InputError, check_limit

if TYPE_CHECKING:
    from zipfile import ZipInfo

MAX_FILE_BYTES = 8 * 2**20
FULL_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT)
DRAFT = ".draft"
"""Ends the name of a file that is still being written."""


def read_text(path: Path, *, only_unicode: bool = False) -> str:
    """A file's text. Any old encoding passes for Windows-1252, so give `only_unicode` if misreading would go unseen."""
    import charset_normalizer  # slow to load, and most users of this module read no text

    try:
        check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes in the file")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
    encodings = ["utf_8", "utf_16"] if only_unicode else ["utf_8", "cp1252", "utf_16"]
    # A sample of one character picks the first encoding that fits. A larger one misreads "5 €" in UTF-8.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if match is None:
        known = "UTF-8 or UTF-16. Save it as UTF-8" if only_unicode else "UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"it is not text in {known}")
    return plain_text(str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def plain_text(text: str) -> str:
    """Compose accents and replace no-break spaces, so that texts which look alike are equal."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


@contextlib.contextmanager
def drafting(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Gives another name to write to, so that a failure or a kill leaves the whole file or what was there before.

    The draft takes the place of `path` if the block ends without an error. Only its owner can read a `private` one.
    """
    draft = path.with_name(path.name + DRAFT)
    try:
        if private:
            draft.unlink(missing_ok=True)
            draft.touch(0o600, exist_ok=False)
        yield draft
        draft.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):  # the first error is the one to report
            draft.unlink()
        raise


def expanded(path: str) -> Path:
    """The path with a leading ~ replaced. Unlike `Path.expanduser`, this does not raise if ~name is no user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def cache_folder(name: str) -> Path:
    """A folder of negobus's in the user's cache. It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "negobus", name).absolute()


def unpacks_within_bounds(entry: "ZipInfo") -> bool:
    """Whether a stranger's zip entry is safe to read. Python unpacks bzip2 and LZMA with no bound on memory."""
    from zipfile import ZIP_DEFLATED, ZIP_STORED

    return entry.compress_type in (ZIP_STORED, ZIP_DEFLATED)
