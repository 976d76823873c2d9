"""The zip file of a bundle. One that is read may have come from anyone, so its names and sizes are checked first."""

import contextlib
import hashlib
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from negobus.errors import InputError, check_format
from negobus.files import drafting, unpacks_within_bounds
from negobus.preferences.validation import check_scenario
from negobus_schemas.scenario import Scenario
from negobus_services.packing import pack
from negobus_services.packing.pack import Pack, check_name
from negobus_services.runs.rows import Row
from negobus_services.runs.settings import Settings

FORMAT = 1
MANIFEST = "bundle.json"
SCENARIOS = "scenarios.jsonl"
RESULTS = "results.jsonl"
REQUIREMENTS = "requirements.txt"
FILES = "files"

MAX_ENTRIES = 50_000
MAX_BYTES = {FILES: pack.MAX_BYTES, MANIFEST: 2**28, SCENARIOS: 2**28, RESULTS: 2**32}
"""Of each part, unpacked. Only the results are not held in memory."""
MAX_LINE = 2**25

_UNREADABLE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, RuntimeError)


class Manifest(Struct, frozen=True, kw_only=True):
    """Each name of a file or a folder, an entrant's `directory` included, counts from the bundle's `files/`."""

    format: int = FORMAT
    settings: dict[str, Any]
    """By their flat names, as a run stores them."""
    packages: dict[str, str] = {}
    """The versions of Python and of the packages on which play depends."""
    versions: dict[str, str] = {}
    """Those of the entrants and of the predictor's models, by their keys in the run's store."""
    predictor_model: str | None = None
    submissions: str | None = None
    memory: int | None = None
    has_forfeits: bool = False
    without_secrets: list[str] = []
    """The files and the entrants out of which a secret was taken."""
    executable: list[str] = []
    folders: list[str] = []
    import_path: list[str] = []


class _Format(Struct):
    format: int


def write_bundle(
    path: Path,
    manifest: Manifest,
    scenarios: Sequence[Scenario],
    rows: Iterable[Row],
    files: dict[str, bytes],
    requirements: str,
) -> None:
    """Write the zip, whole or not at all. It holds no timestamp, so the same run gives the same bytes."""
    parts: dict[str, Iterable[bytes]] = {
        MANIFEST: [msgspec.json.format(msgspec.json.encode(manifest)), b"\n"],
        REQUIREMENTS: [requirements.encode()],
        SCENARIOS: _as_lines(scenarios),
        RESULTS: _as_lines(rows),
    } | {f"{FILES}/{name}": [content] for name, content in files.items()}
    with drafting(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, pieces in parts.items():
            entry = zipfile.ZipInfo(name)
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            with archive.open(entry, "w", force_zip64=name == RESULTS) as part:
                part.writelines(pieces)
        _check_limits({entry.filename: entry for entry in archive.infolist()})


def is_bundle(path: Path) -> bool:
    with contextlib.suppress(OSError, *_UNREADABLE), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()
    return False


class Bundle:
    """Making one reads and checks all but the agents' files. It writes nothing, and runs nothing."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"there is no file {path}: name the zip that `negobus bundle` wrote")
        self.path = path
        with self._reading():
            self._archive = zipfile.ZipFile(path)
        try:
            with self._reading():
                self._read_and_check()
        except BaseException:
            self._archive.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    @property
    def file_names(self) -> list[str]:
        return [name.removeprefix(f"{FILES}/") for name in self._entries if name.startswith(f"{FILES}/")]

    def rows(self) -> Iterator[dict[str, Any]]:
        """The rows in the order of their ids, each with the keys that the bundle's release gave it."""
        return (msgspec.json.decode(line) for line in self._lines(RESULTS))

    def pack(self) -> Pack:
        with self._reading():
            return replace(
                self._pack, files={name: self._read(f"{FILES}/{name}") for name in self.file_names}
            )

    def _read_and_check(self) -> None:
        self._entries = _entries_of(self._archive)
        _check_limits(self._entries)
        text = self._read(MANIFEST)
        check_format("it", msgspec.json.decode(text, type=_Format).format, FORMAT)
        self.manifest = manifest = msgspec.json.decode(text, type=Manifest)
        self.settings = Settings.from_flat(**manifest.settings)
        self.settings.check()
        self._pack = Pack(
            entrants=list(self.settings.entrants),
            executable=manifest.executable,
            folders=manifest.folders,
            import_path=manifest.import_path,
        )
        homes = [entrant.directory for entrant in self.settings.entrants]
        places = [*homes, *manifest.executable, *manifest.folders, *manifest.import_path]
        for name in filter(None, [*places, *self.file_names, manifest.predictor_model, manifest.submissions]):
            check_name(name)
        self.scenarios = [msgspec.json.decode(line, type=Scenario) for line in self._lines(SCENARIOS)]
        for scenario in self.scenarios:
            check_scenario(scenario)
        self.row_count = 0
        for line in self._lines(RESULTS):
            if msgspec.json.decode(line, type=Row).id != self.row_count:
                raise ValueError(f"{RESULTS} lacks the row {self.row_count}")
            self.row_count += 1
        if self.settings.seed is None or not self.row_count or not self.scenarios:
            raise ValueError("it lacks its seed, its scenarios or its results")
        checksums = sorted((name, entry.CRC) for name, entry in self._entries.items())
        self.digest = hashlib.sha256(text + msgspec.json.encode(checksums)).hexdigest()[:16]

    def _read(self, name: str) -> bytes:
        with self._archive.open(entry := self._entries[name]) as part:
            # With no count, an entry that understates its size would be unpacked whole before that showed.
            return part.read(entry.file_size + 1)

    def _lines(self, name: str) -> Iterator[bytes]:
        with self._archive.open(self._entries[name]) as part:
            yield from filter(bytes.strip, iter(lambda: part.readline(MAX_LINE), b""))

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path} cannot be used: {error}") from None
        except (OSError, *_UNREADABLE) as error:
            raise InputError(f"{self.path} is damaged or is not a bundle ({error!s:.200})") from None


def _as_lines(items: Iterable[object]) -> Iterator[bytes]:
    return (msgspec.json.encode(item) + b"\n" for item in items)


def _entries_of(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """The zip's files, by their names from the manifest's folder.

    A bundle that was unzipped and zipped again has gained a folder.
    """
    entries = {entry.filename: entry for entry in archive.infolist() if not entry.filename.endswith("/")}
    _check_count(len(entries))
    for name in entries:
        check_name(name)
    manifests = (name for name in entries if name.rpartition("/")[2] == MANIFEST)
    top = min(manifests, key=len, default="").removesuffix(MANIFEST)
    entries = {name.removeprefix(top): entry for name, entry in entries.items() if name.startswith(top)}
    for name in (MANIFEST, SCENARIOS, RESULTS):
        if name not in entries:
            raise ValueError(f"it has no {name}")
    if not all(map(unpacks_within_bounds, entries.values())):
        raise ValueError("it is compressed by another method than deflate")
    return entries


def _check_count(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise InputError(f"a bundle may hold {MAX_ENTRIES:,} files, and this one has {entries:,}")


def _check_limits(entries: dict[str, zipfile.ZipInfo]) -> None:
    _check_count(len(entries))
    for part, most in MAX_BYTES.items():
        size = sum(entry.file_size for name, entry in entries.items() if name.partition("/")[0] == part)
        if size > most:
            raise InputError(
                f"a bundle's {part} may take {most // 2**20:,} MB unpacked, not {size / 2**20:,.0f}"
            )
