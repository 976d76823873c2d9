"""What the command sends to its workers, and the check that nothing which an agent reads was left behind."""

import secrets
import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from negobus.errors import InputError
from negobus_agents.own_files.ownership import installed_as, is_installed
from negobus_agents.own_files.readings import MISSING, digest_of
from negobus_agents.own_files.reports import signature_of
from negobus_services.packing import finding, packages
from negobus_services.packing.layout import Layout
from negobus_services.playing.cluster import environment
from negobus_services.playing.cluster.identity import Identity
from negobus_services.playing.cluster.messages import Brief, encode
from negobus_services.playing.starting.launch import Launch
from negobus_services.playing.starting.scenario_sources import paths_in
from negobus_services.runs.known_files import recorded_files
from negobus_services.runs.store import Store


class Luggage:
    """Make it once the agents have been loaded on this machine, so that the store knows what they read then.

    `brief` is for the workers, which keep it under `key`. `packages` are the versions that they must have.
    """

    def __init__(self, store: Store, launch: Launch, forfeits: Mapping[int, str]) -> None:
        self._store, self._launch, self._forfeits = store, launch, dict(forfeits)
        # The folder of the user's script is on the agents' path only if the script handed over a class.
        self._import_path = finding.own_import_path(with_script=bool(launch.classes))
        self._files = [
            finding.likely_files(entrant, self._import_path, recorded_files(store, index))
            for index, entrant in enumerate(store.settings.entrants)
        ]
        self._model = launch.setup.services.predictor_model
        self._extras = self._team_files()
        if self._model is not None:
            model = Path(self._model).expanduser().resolve()
            self._model = str(model)
            self._extras[model] = list(model.glob("*.onnx")) if model.is_dir() else [model]
        self._pack()
        self.packages = environment.versions(self._packages_needed())

    def completes(self, theirs: Identity, worker: str) -> bool:
        """Whether a worker's agents looked for files that only this machine has. Those are then packed too."""
        outputs, packed, lacking = theirs.outputs(), self._layout.files, set()
        for own, known in zip(self._files, theirs.files, strict=True):
            for seen in known.seen.values():
                if not seen.path or seen.near in outputs or is_installed(seen.path):
                    continue
                path, was_missing = Path(seen.path), seen.digest == MISSING
                # A packed file that is edited here meanwhile plays on as it was, as a loaded agent does.
                was_sent = path in packed and not was_missing
                if was_sent or digest_of(seen.path, signature_of(path)) == seen.digest:
                    continue
                if path in packed or not was_missing:
                    raise _left_behind(path, worker)
                own.add(path)
                lacking.add(path)
        if lacking:
            self._pack()
        if unplaced := lacking - self._layout.files:
            raise _left_behind(min(unplaced), worker)
        return bool(lacking)

    def _pack(self) -> None:
        store, setup = self._store, self._launch.setup
        self._layout = layout = Layout(store.settings.entrants, self._files, self._import_path, self._extras)
        submissions = setup.teams.submissions and Path(setup.teams.submissions).expanduser().resolve()
        hidden = [store.folder, *paths_in(store.origin()), *filter(None, [submissions])]
        setup = replace(
            setup,
            services=replace(
                setup.services, predictor_model=self._model and layout.name_of(Path(self._model))
            ),
            teams=replace(
                setup.teams, submissions=layout.name_of(submissions) if submissions in self._extras else None
            ),
        )
        brief = Brief(
            settings=store.settings,
            scenarios=store.scenarios,
            setup=setup,
            classes=dict(self._launch.classes),
            pack=layout.pack(),
            origins={str(name): str(top) for top, name in layout.trees.items()},
            forfeits=self._forfeits,
            hidden=[str(Path(folder).resolve()) for folder in hidden],
        )
        self.key, self.brief = secrets.token_hex(8), encode(brief)

    def _team_files(self) -> dict[Path, list[Path]]:
        if (given := self._launch.setup.teams.submissions) is None:
            return {}
        from negobus_services.contest.intake import handed_in  # slow to load

        folder = Path(given).expanduser().resolve()
        out = {self._store.settings.entrants[team].title for team in self._forfeits}
        return {folder: files} if (files := handed_in(folder, without=out)) else {}

    def _packages_needed(self) -> set[str]:
        read = (seen.path for known in Identity.of(self._store).files for seen in known.seen.values())
        files = {*self._layout.files, *map(Path, filter(None, read))}
        pickles = b"".join(self._launch.classes.values())
        modules = [name for name in list(sys.modules) if _is_named_in(name, pickles)]
        modules += [installed_as(str(file)) for file in files if is_installed(str(file))]
        return packages.needed(files, self._store.settings.entrants, modules)


def _is_named_in(module: str, pickles: bytes) -> bool:
    """A pickle writes a short string after its length."""
    return 0 < len(name := module.encode()) < 256 and b"\x8c" + bytes([len(name)]) + name in pickles


def _left_behind(path: Path, worker: str) -> InputError:
    return InputError(
        f"an agent reads {path}, which is missing or is another file on the worker {worker}. It is not sent there, "
        "since the agent's code names it by an absolute path. Keep it beside the agent, or name it in a parameter."
    )
