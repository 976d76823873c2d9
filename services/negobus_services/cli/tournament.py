"""`negobus tournament`: many negotiations, stored as they finish."""

import shlex
import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from negobus.errors import InputError
from negobus_services.cli import options
from negobus_services.cli.monitor import monitoring
from negobus_services.cli.seats import keep_pages
from negobus_services.playing.cluster import player_for
from negobus_services.playing.starting.declared import FLAGS
from negobus_services.playing.starting.progress import ProgressBar
from negobus_services.playing.starting.request import prepare, read_settings
from negobus_services.runs.rows import Row
from negobus_services.system import output, portable

EXAMPLE = options.example(
    "negobus tournament --agent boulware --agent micro --scenario job_offer --out runs/first"
)


def _import_for_results() -> None:
    for module in ("scipy.special", "negobus_services.cli.results"):
        import_module(module)


class _Progress(ProgressBar):
    """Imports what the results need while the run plays. Afterwards all cores but one would wait for that."""

    _importing: threading.Thread | None = None

    def stored(self, rows: Sequence[Row]) -> None:
        super().stored(rows)
        if self._importing is None:
            self._importing = threading.Thread(target=_import_for_results)
            self._importing.start()


@options.with_settings(FLAGS)
def tournament(
    *,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Read settings from a TOML file. Flags override it.")
    ] = None,
    monitor: options.Monitor = False,
    json: options.Json = False,
    **settings: Any,
) -> None:
    """Play every pair or line-up of agents on every scenario.

    Each agent takes every seat and profile.
    """
    values = (read_settings(config) if config else {}) | options.given(settings)
    if "out" not in values:
        raise InputError("a tournament needs a folder to keep its results in: add --out RUN")
    request = prepare(values)
    assert request.out is not None
    with monitoring(monitor, request.out, request.settings, request.setup) as address:
        try:
            with ProgressBar() if json else _Progress() as progress:
                people = portable.run(request.play(request.out, progress, player_for(request.setup)))
        except KeyboardInterrupt:
            output.note("Stopped. What was finished is stored, and the same command resumes.")
            raise
        if request.setup.spread.shard is not None and not json:  # a table of one shard would mislead
            output.note("The shard is complete. To join the shards: negobus merge SHARD... --out RUN")
            return
        if request.setup.teams.submissions is None or json:
            from negobus_services.cli.results import results

            results(request.out, json=json)
        else:
            from negobus_services.cli.feedback import show_marks

            show_marks(request.out)
        if not (json or monitor):
            command = shlex.join(["negobus", "monitor", str(request.out)])
            output.note("", f"To see each negotiation: {command}")
        keep_pages(people, address)
