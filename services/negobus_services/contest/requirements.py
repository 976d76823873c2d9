"""Installs what a team's requirements.txt lists into a folder of its own, from wheels only.

A wheel is only unpacked, so none of its code runs outside the sandbox. A source package would be built, which
runs its code. So a line may only name a package and its versions: no address, file or option.
"""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from negobus.errors import InputError
from negobus.scenarios.reading import read_text
from negobus_services.contest.unpacking import REQUIREMENTS, open_to_all

INSTALL_SECONDS = 600

# `pip freeze` lists negobus itself, in one of several ways. It is here already, and the index has no such package.
_NEGOBUS = re.compile(r"(?i)negobus(?![\w.-])|-e .*negobus")
_ARCHIVE = re.compile(r"(?i)\.(zip|whl|tar|t[gbxl]z|gz|bz2|xz|lz|lzma)$")


def install(file: Path) -> Path | None:
    """The folder of what `file` asks for and this Python lacks. It is kept, and shared by equal lists."""
    wanted = sorted({str(line) for line in _read(file) if not _is_met(line)})
    if not wanted:
        return None
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "negobus", "requirements")
    folder = cache / hashlib.sha256("\n".join([sys.version, *wanted]).encode()).hexdigest()[:16]
    if not folder.is_dir():
        try:
            cache.mkdir(parents=True, exist_ok=True)
            scratch = tempfile.TemporaryDirectory(dir=cache)
        except OSError as error:
            raise InputError(f"its requirements cannot be kept in {cache}: {error.strerror}") from None
        with scratch as draft:
            _run_pip(wanted, Path(draft))
            open_to_all(Path(draft, "packages"))
            if not folder.is_dir():
                Path(draft, "packages").rename(folder)
    return folder


def _read(file: Path) -> list[Requirement]:
    try:
        lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in read_text(file).splitlines()]
    except InputError as error:
        raise InputError(f"{REQUIREMENTS}: {error}") from None
    return [_parse(line) for line in lines if line and not _NEGOBUS.match(line)]


def _parse(line: str) -> Requirement:
    try:
        requirement = Requirement(line)
        # pip takes whatever looks like a path or an archive for one, even if it is a valid requirement.
        named = str(requirement).partition(";")[0]
        if not (
            requirement.url or "/" in line or _ARCHIVE.search(named) or _ARCHIVE.search(requirement.name)
        ):
            if requirement.marker is not None:
                requirement.marker.evaluate()
            return requirement
    except (InvalidRequirement, ValueError, KeyError, RecursionError):
        pass
    raise InputError(f"{REQUIREMENTS} may only name packages and versions, as in tqdm>=4, not {line!r:.100}")


def _is_met(requirement: Requirement) -> bool:
    if requirement.marker is not None and not requirement.marker.evaluate():
        return True
    try:
        return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False


def _run_pip(wanted: list[str], folder: Path) -> None:
    command = [sys.executable, "-Pm", "pip", "install", "--only-binary", ":all:", "--target", "packages"]
    command += ["--no-input", "--disable-pip-version-check", "--quiet", "--", *wanted]
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, errors="replace", timeout=INSTALL_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"its requirements were not installed within {INSTALL_SECONDS} s") from None
    if done.returncode != 0:
        lines = done.stderr.strip().splitlines() or ["pip failed"]
        errors = [line for line in lines if line.startswith("ERROR: ")] or lines
        raise InputError(
            f"its requirements cannot be installed from wheels: {errors[-1].removeprefix('ERROR: ')}"
        )
