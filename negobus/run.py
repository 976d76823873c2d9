"""Play negotiations from a script or a notebook.

An agent is what the command line takes, or a class, or a dict of `agent`, `label`, `params` and `directory`.
Settings are the command line's flags as keywords. Results are the dicts that `--json` prints.
"""

import contextlib
import shutil
import tempfile
import weakref
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from negobus_schemas.prediction import Estimate, ReservationRequest
from negobus_schemas.scenario import Scenario
from negobus_services.analysis.asked import Asked
from negobus_services.analysis.caveats import about_run, about_scores
from negobus_services.analysis.figures.plot import plot
from negobus_services.analysis.reading import Reading
from negobus_services.analysis.selection import rows_without, seat_lines
from negobus_services.analysis.standings import Standings
from negobus_services.analysis.tables.choice import BY, FLAGGED
from negobus_services.analysis.tables.columns import Table
from negobus_services.analysis.tables.sheet import with_factors
from negobus_services.analysis.traces.lines import trace_lines
from negobus_services.analysis.traces.replay import replay
from negobus_services.analysis.traces.verification import problems
from negobus_services.playing.cluster import player_for, split_client
from negobus_services.playing.starting.progress import ProgressBar, Waiting
from negobus_services.playing.starting.request import prepare
from negobus_services.playing.starting.runner import RunRequest
from negobus_services.playing.starting.values import as_list
from negobus_services.playing.tournament.hooks import Observer
from negobus_services.runs.store import Store
from negobus_services.system import portable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Run", "load_predictor", "open_run", "play", "tournament"]

_Agent = str | type | Mapping[str, Any]
_Scenario = str | Path | Scenario | Mapping[str, Any]
_Line = dict[str, Any]


class Run:
    """A stored run. Each table is a list of dicts, which `pandas.DataFrame` takes as it is."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().absolute()

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def rows(self) -> Iterator[_Line]:
        """A row for each negotiation, read as they are asked for."""
        with Store(self.folder) as store:
            yield from map(_as_json, store.rows())

    def trace(
        self, id: int, everything: bool = False, logs: bool = False, prompts: bool = False
    ) -> list[_Line]:
        """A negotiation's moves or, with `everything`, all its events.

        `logs` adds the agents' log lines, and `prompts` a language model's prompts and replies.
        """
        with Store(self.folder) as store:
            return _lines(trace_lines(store, int(id), everything, logs, prompts))

    def table(self, without: Iterable[str] = ()) -> list[_Line]:
        """One line for each agent and negotiation, with that agent's scores in columns of their own."""
        with Store(self.folder) as store:
            rows = rows_without(store.plan, store.timed_rows(shares=True), without)
            return list(seat_lines(store.plan, rows))

    def scenarios(self) -> dict[str, Scenario]:
        """The run's own copies, by the names that its rows give them."""
        with Store(self.folder) as store:
            return {scenario.name: scenario for scenario in store.plan.scenarios}

    def leaderboard(self, measure: str | None = None, without: Iterable[str] = ()) -> list[_Line]:
        """Ranked by `measure`, and without the negotiations of the entrants named in `without`."""
        return self._table(BY["agent"], measure, without)

    def by_opponent(self, measure: str | None = None, without: Iterable[str] = ()) -> list[_Line]:
        return self._table(BY["opponent"], measure, without)

    def by_scenario(self, measure: str | None = None, without: Iterable[str] = ()) -> list[_Line]:
        return self._table(BY["scenario"], measure, without)

    def by_role(self, measure: str | None = None, without: Iterable[str] = ()) -> list[_Line]:
        """Each agent's means in each role, which is a profile's name."""
        return self._table(BY["role"], measure, without)

    def by_position(self, measure: str | None = None, without: Iterable[str] = ()) -> list[_Line]:
        """The learning curves: each agent's mean by the number of earlier negotiations in the series."""
        return self._table(BY["position"], measure, without)

    def comparisons(
        self,
        measure: str | None = None,
        without: Iterable[str] = (),
        compare: Iterable[str] = (),
        against: Iterable[str] = (),
    ) -> list[_Line]:
        """The comparisons of every two entrants, or only of those that `compare` and `against` name."""
        return self._table(BY["pair"], measure, without, _asked(compare, against))

    def by_factor(
        self,
        measure: str | None = None,
        without: Iterable[str] = (),
        compare: Iterable[str] = (),
        against: Iterable[str] = (),
    ) -> list[_Line]:
        """Each level of each swept parameter, with its lead over the baseline."""
        return self._table(BY["factor"], measure, without, _asked(compare, against))

    def interactions(
        self,
        measure: str | None = None,
        without: Iterable[str] = (),
        compare: Iterable[str] = (),
        against: Iterable[str] = (),
    ) -> list[_Line]:
        return self._table(BY["interaction"], measure, without, _asked(compare, against))

    def anova(self, measure: str | None = None, without: Iterable[str] = ()) -> list[_Line]:
        """The F test of each swept parameter, and of the interaction of each two."""
        return self._table(BY["anova"], measure, without)

    def equilibrium(self, measure: str | None = None, without: Iterable[str] = ()) -> list[_Line]:
        """Each agent's weight and regret in the symmetric equilibrium that pays most."""
        return self._table(FLAGGED["equilibrium"], measure, without)

    def caveats(self) -> list[str]:
        """What `negobus results` says beside its table, such as that the run stopped early."""
        with Store(self.folder) as store:
            return about_run(store) + about_scores(Standings.of(store))

    def verify(self) -> list[_Line]:
        """What replaying and scoring the run again finds wrong: nothing, if it is sound."""
        with Store(self.folder) as store:
            return _lines(problems(store))

    def replay(
        self, id: int, seat: int, agent: str | type | None = None, model: str | Path | None = None
    ) -> _Line:
        """Play one seat again in this process, against the stored moves, up to its first move that differs.

        `agent` plays in place of the stored one. `model` is the predictor's, if the run was given one.
        """
        with Store(self.folder) as store:
            return _as_json(replay(store, int(id), int(seat), agent, None if model is None else Path(model)))

    def plot(
        self,
        out: str | Path | None = None,
        *,
        sweep: str | None = None,
        negotiation: int | None = None,
        measure: str | None = None,
        without: Iterable[str] = (),
        learning: bool = False,
        by: str | None = None,
        equilibrium: bool = False,
        compare: Iterable[str] = (),
        against: Iterable[str] = (),
    ) -> "Figure":
        """What `negobus plot` draws, as a matplotlib figure. With `out` it is also written to that file."""
        file, asked = None if out is None else Path(out), _asked(compare, against)
        with Store(self.folder) as store:
            return plot(store, file, sweep, negotiation, measure, without, learning, by, equilibrium, asked)

    def _table(
        self, table: Table, measure: str | None, without: Iterable[str], asked: Asked | None = None
    ) -> list[_Line]:
        with Store(self.folder) as store:
            lines = table.lines(Reading(store, measure, without, asked))
            return _lines(with_factors(table, lines, store.settings)[1])


def play(first: _Agent, second: _Agent, scenario: _Scenario, **settings: Any) -> _Line:
    """Play one negotiation, which `first` opens with the first profile, and give its row.

    The setting `others` lists agents for further seats.
    """
    agents = [first, second, *as_list(settings.pop("others", ()))]
    request = prepare(settings | {"agents": agents, "scenarios": [scenario]}, single=True)
    (row,) = _play_request(request, Waiting()).rows()
    return row


def tournament(
    agents: Iterable[_Agent],
    scenarios: _Scenario | Iterable[_Scenario],
    *,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Play every line-up on every scenario. With `out` the run is kept, and the same call resumes it.

    The setting `dask` takes a Dask client, a cluster or a scheduler's address, whose workers then play.
    """
    address, security = split_client(settings.get("dask"))
    request = prepare(settings | {"agents": agents, "scenarios": scenarios, "dask": address})
    with ProgressBar() if progress else contextlib.nullcontext(Waiting()) as observer:
        return _play_request(request, observer, security)


def open_run(folder: str | Path) -> Run:
    """The run in a folder, finished or not."""
    run = Run(folder)
    Store(run.folder).close()
    return run


def load_predictor(model: str | Path | None = None) -> Callable[[ReservationRequest], Estimate]:
    """The shipped model, or your own, in this process: for the `predictor` of `negobus.testing.Sparring`."""
    from negobus_services.predictor.model import Model

    return Model(None if model is None else Path(model).expanduser()).predict


def _play_request(request: RunRequest, observer: Observer, security: object = None) -> Run:
    run = Run(request.out or tempfile.mkdtemp(prefix="negobus-run-"))
    if request.out is None:
        weakref.finalize(run, shutil.rmtree, run.folder, ignore_errors=True)
    _run_in_thread(request.play(run.folder, observer, player_for(request.setup, security)))
    return run


def _run_in_thread(work: Coroutine[Any, Any, object]) -> None:
    """Run on a loop in another thread, because the caller's may be running one, as a notebook's always is."""
    with contextlib.closing(portable.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        task = loop.create_task(work)
        try:
            thread.submit(loop.run_until_complete, task).result()
        finally:  # after an interrupt, leaving the block waits for the run to stop its processes
            loop.call_soon_threadsafe(task.cancel)


def _asked(compare: Iterable[str], against: Iterable[str]) -> Asked:
    return Asked(tuple(as_list(compare)), tuple(as_list(against)))


def _as_json(line: object) -> _Line:
    return msgspec.json.decode(msgspec.json.encode(line), type=_Line)


def _lines(lines: Iterable[object]) -> list[_Line]:
    return list(map(_as_json, lines))
