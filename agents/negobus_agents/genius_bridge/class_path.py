"""The class path in GENIUS_JAR, and the classes on it. Nothing here starts Java."""

import difflib
import hashlib
import os
import shutil
import zipfile
import zlib
from pathlib import Path

from negobus.errors import InputError
from negobus.files import expanded

PREFIX = "genius:"
VARIABLE = "GENIUS_JAR"
_CORE = "genius.core.parties.NegotiationParty"
_HOW_TO_SET = f"export {VARIABLE}=/path/to/genius-10.4.jar"


class ClassPath:
    """Relative entries count from `directory`. It refuses a path with which no party could play."""

    def __init__(self, directory: Path = Path()) -> None:
        if os.name != "posix":
            raise InputError(
                "Genius parties play only on Linux and macOS. On Windows, run negobus under WSL."
            )
        self.entries = [path for entry in _entries() for path in _paths_of(entry, directory)]
        self.checksums: dict[str, int] = {}
        """Of each class's file, by the class's full name."""
        for entry in reversed(self.entries):  # Java takes the first of two classes with one name
            self.checksums |= _checksums(entry)
        if _CORE not in self.checksums:
            raise InputError(
                f"{VARIABLE} names no jar that holds Genius's own classes, such as {_CORE}. "
                f"List Genius's jar as well as your own: {_HOW_TO_SET}{os.pathsep}my-party.jar"
            )
        self.javac = _javac()

    def __str__(self) -> str:
        return os.pathsep.join(map(str, self.entries))

    def class_in(self, spec: str) -> str:
        """The class that `genius:package.Class` names, if it is there."""
        name = spec.removeprefix(PREFIX)
        if name in self.checksums:
            return name
        wanted = name.removesuffix(".class").removesuffix(".java").replace("/", ".").lower()
        known = {known.lower(): known for known in sorted(self.checksums) if "$" not in known}
        close = [full for full in known if f".{full}".endswith(f".{wanted}")]
        close = close or difflib.get_close_matches(wanted, known, 1, cutoff=0.85)
        guesses = " or ".join(PREFIX + known[full] for full in close[:3])
        raise InputError(
            f"there is no class {name!r} in {VARIABLE}. {f'Did you mean {guesses}? ' if close else ''}"
            f"`negobus agents` lists the parties there. For one of your own, compile it, and add its jar or "
            f"folder of classes to {VARIABLE} after a '{os.pathsep}'."
        )

    def digest(self, name: str) -> str:
        """A digest of all classes in the package of `name`, and in the packages below it."""
        package = name[: name.rfind(".") + 1]
        own = [
            item
            for item in sorted(self.checksums.items())
            if (item[0].startswith(package) if package else "." not in item[0])
        ]
        return hashlib.sha256(repr(own).encode()).hexdigest()[:16]


def _entries() -> list[str]:
    entries = [entry for entry in os.environ.get(VARIABLE, "").split(os.pathsep) if entry]
    if not entries:
        raise InputError(
            f"a Genius party needs Genius's jar, which negobus does not ship. Get Genius 10.4 from "
            f"http://ii.tudelft.nl/genius/ and name its jar: {_HOW_TO_SET}"
        )
    return entries


def _paths_of(entry: str, directory: Path) -> list[Path]:
    """The jars or folders that one entry of the class path names.

    As in Java, FOLDER/* stands for the jars in the folder.
    """
    path = (directory / expanded(entry)).absolute()
    return sorted(path.parent.glob("*.jar")) if path.name == "*" else [path]


def _checksums(entry: Path) -> dict[str, int]:
    try:
        if entry.is_dir():
            files = {
                file.relative_to(entry).as_posix(): zlib.crc32(file.read_bytes())
                for file in entry.rglob("*.class")
            }
        else:
            with zipfile.ZipFile(entry) as jar:
                files = {file.filename: file.CRC for file in jar.infolist()}
    except OSError as error:
        raise InputError(f"cannot read {entry}, which {VARIABLE} names: {error.strerror}") from None
    except zipfile.BadZipFile:
        raise InputError(
            f"{entry}, which {VARIABLE} names, is neither a jar nor a folder of classes"
        ) from None
    return {
        name.removesuffix(".class").replace("/", "."): checksum
        for name, checksum in files.items()
        if name.endswith(".class")
    }


def _javac() -> Path:
    found = shutil.which("javac")
    if found is None:
        raise InputError(
            "a Genius party needs a Java Development Kit, and there is no javac on the PATH. "
            "Install one, as with `apt install default-jdk` or `brew install openjdk`."
        )
    return Path(found).resolve()
