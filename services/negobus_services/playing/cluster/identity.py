"""What stores have recorded of their agents. Two parts of a run may be joined only if these agree."""

from collections.abc import Iterator

from msgspec import Struct

from negobus.wording import listed
from negobus_agents.versions import plays_the_same
from negobus_services.playing.tournament.predictors import PREDICTOR_KEYS
from negobus_services.playing.tournament.resume import version_key
from negobus_services.runs.known_files import KnownFiles, files_key
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import Store, Writer


class Identity(Struct):
    """`versions` holds those of the entrants and of the predictor's models, by the store's keys."""

    versions: dict[str, str]
    files: list[KnownFiles]

    @classmethod
    def of(cls, store: Store) -> "Identity":
        entrants = range(len(store.settings.entrants))
        keys = (*map(version_key, entrants), *PREDICTOR_KEYS)
        versions = {key: version for key in keys if (version := store.meta(key)) is not None}
        return cls(versions, [KnownFiles.stored(store, files_key(entrant)) for entrant in entrants])

    def save(self, store: Writer) -> None:
        """Write to the store whatever differs from what it holds."""
        stored = Identity.of(store)
        for key, version in self.versions.items() - stored.versions.items():
            store.set_meta(key, version)
        for entrant, known in enumerate(self.files):
            if known != stored.files[entrant]:
                known.save(store, files_key(entrant))

    def differences(self, other: "Identity", settings: Settings) -> Iterator[str]:
        """How the two differ, in words. An agent or a file that only one of them has seen is no difference."""
        outputs = self.outputs() | other.outputs()
        for entrant, (ours, theirs) in enumerate(zip(self.files, other.files, strict=True)):
            files = {
                seen.shown
                for first, second in ((ours, theirs), (theirs, ours))
                for seen in second.seen.values()
                if seen.near not in outputs and first.is_contradicted_by(seen)
            }
            if files or self._differs_in(version_key(entrant), other):
                names = f" ({listed(sorted(files))})" if files else ""
                yield f"the agent {settings.entrants[entrant].title} differs{names}"
        if any(self._differs_in(key, other) for key in PREDICTOR_KEYS):
            yield "the predictor's model differs"

    def join(self, other: "Identity") -> None:
        """Add what only the other has recorded."""
        self.versions = other.versions | self.versions
        outputs = self.outputs() | other.outputs()
        for ours, theirs in zip(self.files, other.files, strict=True):
            ours.seen = {name: s for name, s in (theirs.seen | ours.seen).items() if s.near not in outputs}
            ours.outputs = theirs.outputs | ours.outputs
            ours.loaded |= theirs.loaded

    def outputs(self) -> set[str]:
        """The files that any agent writes, from its working folder. They are no part of a version."""
        return {near for known in self.files for near in known.outputs.values()}

    def _differs_in(self, key: str, other: "Identity") -> bool:
        both = key in self.versions and key in other.versions
        return both and not plays_the_same(self.versions[key], other.versions[key])
