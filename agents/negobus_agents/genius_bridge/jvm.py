"""Java processes that run the adapter. Each plays one negotiation at a time, and is kept for the next."""

import codecs
import contextlib
import hashlib
import os
import selectors
import subprocess
import sys
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from negobus.errors import InputError
from negobus.files import cache_folder
from negobus_agents.genius_bridge.class_path import PREFIX, VARIABLE, ClassPath

_SOURCES = sorted(Path(__file__).with_name("java").glob("*.java"))
_OPTIONS = (
    # Classes are loaded anew for each negotiation, so the slower, optimising compiler would seldom pay.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Dfile.encoding=UTF-8",
    "-Djava.awt.headless=true",
)

Command = Sequence[object]


class Jvm:
    """Get one with `take`, and `release` it if it can play again. One that is dropped is killed."""

    def __init__(self, class_path: ClassPath) -> None:
        self._class_path = class_path
        java, classes = class_path.javac.with_name("java"), f"{_compiled(class_path)}{os.pathsep}{class_path}"
        ours, theirs = os.pipe()
        self._replies = os.fdopen(ours, "rb", buffering=0)
        try:
            self._process = subprocess.Popen(
                [java, *_OPTIONS, "-cp", classes, "negobus.genius.Adapter", f"/dev/fd/{theirs}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs],
            )
        finally:
            os.close(theirs)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        weakref.finalize(self, _clean_up, self._process, self._replies)

    @classmethod
    def take(cls, class_path: ClassPath) -> "Jvm":
        with contextlib.suppress(IndexError):
            while (jvm := _idle[str(class_path)].pop())._process.poll() is not None:
                pass
            return jvm
        return cls(class_path)

    def release(self) -> None:
        _idle[str(self._class_path)].append(self)

    def kill(self) -> None:
        self._process.kill()

    def ask(self, *commands: Command) -> list[str]:
        """Send the commands, and wait for the words of one reply. If the process ends, it is `exited CODE`.

        What Java prints meanwhile goes to our own standard error.
        """
        assert self._process.stdin is not None and self._process.stdout is not None
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write("".join("\t".join(map(str, c)) + "\n" for c in commands).encode())
            self._process.stdin.flush()
        reply, ended = b"", False
        with selectors.PollSelector() as selector:
            selector.register(self._replies, selectors.EVENT_READ)
            selector.register(self._process.stdout, selectors.EVENT_READ)
            while not (ended or reply.endswith(b"\n")):
                for key, _ in selector.select():
                    data = os.read(key.fd, 2**16)
                    if key.fileobj is self._replies:
                        reply, ended = reply + data, not data
                    elif data:
                        sys.stderr.write(self._decoder.decode(data))
                    else:
                        selector.unregister(key.fileobj)
        if ended:
            return ["exited", str(self._process.wait())]
        return reply.decode().removesuffix("\n").split("\t")


_idle: defaultdict[str, list[Jvm]] = defaultdict(list)


def _clean_up(process: "subprocess.Popen[bytes]", replies: BinaryIO) -> None:
    with contextlib.suppress(BrokenPipeError), process, replies:
        process.kill()


def problems_of(class_path: ClassPath, names: Sequence[str]) -> list[str]:
    """For each class, why it cannot be seated as a party, or an empty text if it can."""
    jvm = Jvm.take(class_path)
    kind, *problems = jvm.ask(["parties", *names])
    if kind != "problems":
        raise InputError(f"Java did not start ({kind}: {problems[0]}): check that `java -version` works")
    jvm.release()
    return problems


def installed_parties() -> dict[str, list[str]]:
    """A title, and the classes in GENIUS_JAR that can play, as AGENTs. Nothing if that is not set."""
    if not os.environ.get(VARIABLE):
        return {}
    class_path = ClassPath()
    names = sorted(
        name for name in class_path.checksums if "$" not in name and not name.startswith("genius.")
    )
    problems = zip(names, problems_of(class_path, names), strict=True)
    return {f"Genius parties in {VARIABLE}": [PREFIX + name for name, problem in problems if not problem]}


def _compiled(class_path: ClassPath) -> Path:
    """The folder of the adapter's classes. They are compiled once for each JDK and release of Genius."""
    digest = hashlib.sha256(f"{class_path.javac} {class_path.digest('genius.core.Bid')}".encode())
    for source in _SOURCES:
        digest.update(source.read_bytes())
    cache = cache_folder("genius")
    folder = cache / digest.hexdigest()[:16]
    if folder.is_dir():
        return folder
    from filelock import FileLock

    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "lock"):  # a run starts all its agents at once
            if not folder.is_dir():
                with tempfile.TemporaryDirectory(dir=cache) as scratch:
                    _compile(class_path, Path(scratch, "classes"))
                    Path(scratch, "classes").rename(folder)
    except OSError as error:
        raise InputError(
            f"cannot compile the Genius adapter into {cache}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that you can write to."
        ) from None
    return folder


def _compile(class_path: ClassPath, folder: Path) -> None:
    folder.mkdir()
    options = [*(f"-J{option}" for option in _OPTIONS), "-nowarn", "-proc:none", "-sourcepath", ""]
    done = subprocess.run(
        [class_path.javac, *options, "-cp", str(class_path), "-d", folder, *_SOURCES],
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        said = done.stderr.strip().partition("\n")[0]
        raise InputError(
            f"javac cannot compile the Genius adapter. It needs a working JDK, and Genius 10.4 in {VARIABLE}: "
            f"{said:.300}"
        )
