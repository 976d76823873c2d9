"""Enters a folder of submissions in a run: which teams are new or mended, and how each is started."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from negobus.errors import InputError
from negobus.wording import listed
from negobus_agents.kinds.outsiders import Submission
from negobus_schemas.limits import MAX_REASON
from negobus_services.contest.second_tries import UNREAD, Provided, may_be_ours
from negobus_services.playing.starting.scenario_sources import paths_in
from negobus_services.playing.starting.setup import Setup
from negobus_services.processes.launcher.processes import Processes
from negobus_services.runs.entrants import Entrant, broker_names
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import FILE_NAME, Store
from negobus_services.runs.submitted import CANNOT_LOAD, forfeits_in
from negobus_services.system.output import err, plain

if TYPE_CHECKING:
    from negobus_services.relay.teams import Team

DEFAULTS = {"turn_seconds": 10.0, "start_seconds": 30.0}
"""Those of `negobus check`, so that a team is tested with the time that it will get."""


def teams_in(values: dict[str, Any]) -> list[Entrant]:
    """The entrants that a request's `submissions` adds. Each gets its digest when it is unpacked."""
    if "submissions" not in values:
        return []
    from negobus_services.contest.intake import list_teams

    teams, _ = list_teams(Path(str(values["submissions"])).expanduser())
    return [Entrant(Submission.prefix, name) for name in teams]


@contextlib.contextmanager
def entered(
    settings: Settings, setup: Setup, out: Path, origin: Mapping[str, Any]
) -> Iterator[tuple[Settings, Setup, dict[str, list[str]]]]:
    """The run with its teams unpacked, and the command that starts each, by title. `origin` is the request's."""
    if setup.teams.submissions is None:
        yield settings, setup, {}
        return
    from negobus_services.contest.intake import admit, terms_for

    folder = Path(setup.teams.submissions).expanduser()
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"--out {out} is inside {folder}, where it would be taken for a team: choose another"
        )
    terms = terms_for(setup.teams.memory_mb, setup.teams.no_sandbox, [folder, out, *paths_in(origin)])
    stored, forfeited = _stored(out)
    with Processes() as processes:  # for a folder that is removed however this command ends
        teams = {entrant.title: (entrant, team) for entrant, team in admit(folder, processes.scratch, terms)}
        was = {entrant.title: entrant for entrant in stored}
        late = _late_teams(was, teams, folder)
        again = tuple(dict.fromkeys([*setup.changes.replace, *_to_play_again(was, teams, forfeited)]))
        for title in teams.keys() & was.keys() - set(again):
            teams[title] = was[title], _as_before(was[title], *teams[title], forfeited.get(title))
        commands = {
            title: team.relay_command(processes.scratch / f"team-{number}.json")
            for number, (title, (_, team)) in enumerate(teams.items())
        }
        places = {title: place for place, title in enumerate(was)}  # the stored order names the logs
        entrants = [teams[e.title][0] if e.title in teams else e for e in settings.entrants]
        entrants.sort(key=lambda entrant: places.get(entrant.title, len(places)))
        changes = replace(setup.changes, replace=again, extend=setup.changes.extend or bool(late))
        with _set_aside([path for title in again if title in teams for path in logs_of(out, stored, title)]):
            yield replace(settings, entrants=tuple(entrants)), replace(setup, changes=changes), commands


@contextlib.contextmanager
def _set_aside(logs: list[Path]) -> Iterator[None]:
    """Rename a replaced team's old logs, so that its feedback shows only new ones. A refused command undoes it."""
    moved = {log.rename(log.with_suffix(".old")): log for log in logs}
    try:
        yield
    except InputError:
        for old, log in moved.items():
            old.rename(log)
        raise


def logs_of(run: Path, entrants: Sequence[Entrant], title: str) -> list[Path]:
    """The log of each of an entrant's processes."""
    named = zip(entrants, broker_names(entrants), strict=True)
    stems = [name for entrant, name in named if entrant.title == title and not entrant.remote]
    return [path for stem in stems for path in sorted((run / "logs").glob(f"agent-{stem}.*.log"))]


def _stored(out: Path) -> tuple[Sequence[Entrant], dict[str, str]]:
    """The entrants of the run so far, and why each that has forfeited did."""
    if not (out / FILE_NAME).is_file():
        return (), {}
    with Store(out) as store:
        entrants = store.settings.entrants
        return entrants, {entrants[index].title: reason for index, reason in forfeits_in(store).items()}


def _late_teams(was: Mapping[str, Entrant], teams: Collection[str], folder: Path) -> list[str]:
    if gone := [title for title, entrant in was.items() if entrant.kind.is_team and title not in teams]:
        raise InputError(
            f"the run has teams that {folder} lacks ({listed(gone)}): put them back, or choose a new --out. "
            "To take a team out of the marks, leave an empty folder of its name."
        )
    late = [title for title in teams if was and title not in was]
    _announce("New since the last command", late)
    return late


def _to_play_again(
    was: Mapping[str, Entrant], teams: Mapping[str, tuple[Entrant, "Team"]], forfeited: Mapping[str, str]
) -> list[str]:
    """The teams that were mended, and those that this machine may have let down."""
    changed, supplied, untried = [], [], []
    for title, (entrant, team) in teams.items():
        if title not in was:
            continue
        now = Provided.read(entrant.agent)
        before = Provided.read(was[title].agent)
        forfeit = forfeited.get(title, "")
        if now.has_other_files(before):
            changed.append(title)
        elif team.problem is None and now.is_better_supplied(before):
            supplied.append(title)
        elif may_be_ours(forfeit) and forfeit != (team.problem or "")[:MAX_REASON] and now.digest != UNREAD:
            untried.append(title)
    _announce("Changed since the last command", changed)
    _announce("Given packages that they lacked", supplied)
    _announce("Tried again after failing to start", untried)
    return [*changed, *supplied, *untried]


def _as_before(was: Entrant, now: Entrant, team: "Team", forfeit: str | None) -> "Team":
    """How to start a team whose stored results stand.

    If it has forfeited, it forfeits again without being run. It also forfeits if a package that it has played
    with can no longer be installed.
    """
    if forfeit is not None:
        return replace(team, problem=forfeit)
    if team.problem is None and (lost := Provided.read(now.agent).unmet - Provided.read(was.agent).unmet):
        return replace(
            team, problem=f"{CANNOT_LOAD}it has played with {min(lost)}, which pip no longer gives"
        )
    return team


def _announce(cause: str, titles: Sequence[str]) -> None:
    if titles:
        err.print(plain(f"{cause}, so their negotiations are played: {', '.join(titles)}"))
