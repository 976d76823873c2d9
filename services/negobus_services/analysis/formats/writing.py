"""Writes the files that commands make: web pages, figures and tables."""

from pathlib import Path

from negobus.errors import InputError
from negobus.wording import joined


def check_suffix(flag: str, path: Path | None, what: str, *suffixes: str) -> None:
    """The file will be overwritten, so refuse a name that may be a run's or an agent's."""
    if path is not None and path.suffix.lower() not in suffixes:
        raise InputError(
            f"{flag} writes {what}, so its name must end in {joined(suffixes, 'or')}, not {str(path)!r}"
        )


def check_page(flag: str, path: Path | None) -> None:
    check_suffix(flag, path, "a web page", ".html", ".htm")


def write_page(path: Path, page: str) -> None:
    write_file(path, page.encode(errors="replace"))


def write_file(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
