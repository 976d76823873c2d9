"""Where a run was played, and with which packages. The run records this as it starts, for a bundle made later."""

import json
from pathlib import Path

import msgspec
from msgspec import Struct

from negobus_services.packing.packages import installed
from negobus_services.runs.store import Store, Writer

KEY = "surroundings"


class Surroundings(Struct, frozen=True):
    """All is empty for a run of release 0.2.0 or earlier. The paths are absolute."""

    working_folder: str = ""
    run_folder: str = ""
    predictor_model: str | None = None
    versions: dict[str, str] = {}
    """Of Python, and of each installed package, as the run first found it."""

    @classmethod
    def stored(cls, store: Store) -> "Surroundings":
        return store.meta_as(KEY, cls)


def record_surroundings(store: Writer, predictor_model: str | None) -> None:
    was = Surroundings.stored(store)
    versions = installed() | (was.versions if store.count() else {})
    model = predictor_model and str(Path(predictor_model).expanduser().resolve())
    now = Surroundings(str(Path.cwd()), str(store.folder.resolve()), model or was.predictor_model, versions)
    store.set_meta(KEY, json.dumps(msgspec.to_builtins(now)))  # msgspec refuses a path that is not Unicode
