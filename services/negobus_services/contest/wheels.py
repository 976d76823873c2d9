"""Asks the organiser's pip for wheels, and keeps what it gives in a cache.

A wheel is only unpacked, so none of its code runs outside the sandbox. A source package would be built, which
runs its code. Only successes are kept, so the next command tries again whatever failed.
"""

import hashlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path

from negobus.errors import InputError
from negobus.files import cache_folder
from negobus_services.contest.unpacking import open_to_all

INSTALL_SECONDS = 600
"""The time for installing all of one team's packages."""

_NO_ANSWER = ("Retrying (Retry(", "Could not fetch URL", "No module named pip")
"""What pip, or Python without it, prints when no package at all can be had."""


class NotInstalled(InputError):
    """The text is pip's reason."""


class Pip:
    """Serves one team. `bounds` are requirements that hold for any of those packages that gets installed."""

    def __init__(self, bounds: Sequence[str]) -> None:
        self._bounds = bounds
        self._cache = cache_folder("requirements")
        self._give_up_at = time.monotonic() + INSTALL_SECONDS
        self._out_of_order: str | None = None
        self._installed = sorted(f"{found.name}=={found.version}" for found in metadata.distributions())

    def resolve(self, wanted: Sequence[str]) -> list[str]:
        """The releases, as NAME==VERSION, that this Python lacks in order to meet all the `wanted` requirements."""

        def write_report(path: Path) -> None:
            (bounds := path.with_name("bounds.txt")).write_text("\n".join(self._bounds), "utf-8")
            self._run(path.parent, "--dry-run", "--report", path.name, "-c", bounds.name, "--", *wanted)

        report = self._cached([*sorted(wanted), "given", *self._installed], write_report, ".json")
        steps = json.loads(report.read_bytes())["install"]
        return sorted("{name}=={version}".format_map(step["metadata"]) for step in steps)

    def install(self, releases: Sequence[str]) -> Path:
        """A folder in which just these releases are installed. Teams that need the same ones share it."""

        def fill(path: Path) -> None:
            self._run(path.parent, "--no-deps", "--target", path.name, "--", *releases)
            open_to_all(path)

        return self._cached(["only", *releases], fill)

    def _cached(self, key: Sequence[str], make: Callable[[Path], None], suffix: str = "") -> Path:
        path = self._cache / (
            hashlib.sha256("\n".join([sys.version, *key]).encode()).hexdigest()[:16] + suffix
        )
        try:
            if not path.exists():
                self._cache.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=self._cache) as scratch:
                    make(draft := Path(scratch, "draft"))
                    if not path.exists():
                        draft.rename(path)
        except OSError as error:
            raise NotInstalled(f"nothing can be kept in {self._cache}: {error.strerror}") from None
        return path

    def _run(self, folder: Path, *arguments: str) -> None:
        if self._out_of_order is not None:
            raise NotInstalled(self._out_of_order)
        command = [sys.executable, "-Pm", "pip", "install", "--only-binary", ":all:", "--no-input", "--quiet"]
        try:
            done = subprocess.run(
                [*command, "--disable-pip-version-check", *arguments],
                cwd=folder,
                capture_output=True,
                errors="replace",
                timeout=self._give_up_at - time.monotonic(),
            )
        except subprocess.TimeoutExpired:
            self._out_of_order = f"pip did not finish within {INSTALL_SECONDS} s"
            raise NotInstalled(self._out_of_order) from None
        if done.returncode == 0:
            return
        lines = done.stderr.strip().splitlines() or ["pip failed"]
        if silence := [line for line in lines if any(sign in line for sign in _NO_ANSWER)]:
            self._out_of_order = f"pip does not work on this machine: {silence[-1]:.300}"
        errors = [line for line in lines if line.startswith("ERROR: ") and "for help visit" not in line]
        raise NotInstalled(self._out_of_order or (errors or lines)[-1].removeprefix("ERROR: "))
