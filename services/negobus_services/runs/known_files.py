"""What a run has stored of one entrant's files, against which every later reading is compared."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from negobus_agents.own_files.ownership import is_installed
from negobus_agents.own_files.readings import MISSING, OVERWRITTEN, Seen, digest_of
from negobus_agents.own_files.reports import encode, signature_of
from negobus_services.runs.store import Store, Writer


class KnownFiles(Struct):
    seen: dict[str, Seen] = {}
    """Each file as the entrant first found it, by name."""
    outputs: dict[str, str] = {}
    """The paths of the files that it writes, each with the path from its working folder."""
    loaded: bool = False
    """Whether `seen` holds all that the agent reads while it loads. A run of an earlier release has nothing."""

    @classmethod
    def stored(cls, store: Store, key: str) -> "KnownFiles":
        return store.meta_as(key, cls)

    def save(self, store: Writer, key: str) -> None:
        store.set_meta(key, encode(self))

    def changed_on_disk(self, folder: Path, roots: Sequence[str]) -> list[Seen]:
        """The files that are not as they were, for an agent that works in `folder` and imports from `roots`.

        A file that was missing is left out. It counts once the agent reads it.
        """
        files = (seen for seen in self.seen.values() if seen.path and seen.digest != MISSING)
        places = ((seen, str(seen.place(folder, roots))) for seen in files)
        return [seen for seen, path in places if digest_of(path, signature_of(path)) != seen.digest]

    def is_contradicted_by(self, seen: Seen) -> bool:
        """Whether the reading differs from the first, or is of a file that the agent did not load at first."""
        if seen.digest == OVERWRITTEN:
            return True
        if seen.name in self.seen:
            return self.seen[seen.name].digest != seen.digest
        # A file outside the project gets another name when the project moves.
        is_new = self.loaded and seen.always and seen.digest != MISSING
        return is_new and all(known.digest != seen.digest for known in self.seen.values())


def files_key(entrant: int) -> str:
    return f"files of entrant {entrant}"


def changed_files(store: Store, entrant: int) -> list[str]:
    """The names of the entrant's files that are not as the run found them. The agent is not loaded."""
    folder = store.settings.entrants[entrant].folder.resolve()
    return [seen.shown for seen in KnownFiles.stored(store, files_key(entrant)).changed_on_disk(folder, [])]


def recorded_files(store: Store, entrant: int) -> set[Path]:
    """Where the files now are that the entrant has read in the run, apart from those of installed packages."""
    folder = store.settings.entrants[entrant].folder.resolve()
    files = KnownFiles.stored(store, files_key(entrant)).seen.values()
    places = (seen.place(folder, []) for seen in files if seen.path and seen.digest != MISSING)
    return {place for place in places if signature_of(place) and not is_installed(str(place))}
