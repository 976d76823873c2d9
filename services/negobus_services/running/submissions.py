"""Enters a folder of submissions in a run: which teams are new or mended, and how each is started."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from negobus.errors import InputError
from negobus_services.launcher.processes import Processes
from negobus_services.running.runner import Setup, host_names
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.settings import Settings, flag
from negobus_services.runs.store import FILE_NAME, Store
from negobus_services.runs.submitted import PREFIX, forfeits_in, is_team
from negobus_services.system.output import err, plain

DEFAULTS = {"turn_seconds": 10.0, "start_seconds": 30.0}
"""Those of `negobus check`, so that a team is tested with the time that it will get."""


def teams_in(values: dict[str, Any]) -> list[Entrant]:
    """The entrants that a request's `submissions` adds. Each gets its digest when it is unpacked."""
    if "submissions" not in values:
        for name in ("memory", "no_sandbox", "forget"):
            if values.get(name):
                raise InputError(f"{flag(name)} applies only to teams: add --submissions DIR")
        return []
    from negobus_services.contest.intake import list_teams

    teams, _ = list_teams(Path(str(values["submissions"])).expanduser())
    return [Entrant(PREFIX, name) for name in teams]


@contextlib.contextmanager
def entered(
    settings: Settings, setup: Setup, out: Path, origin: Mapping[str, Any]
) -> Iterator[tuple[Settings, Setup, dict[str, list[str]]]]:
    """The run with its teams unpacked, and the command that starts each, by title. `origin` is the request's."""
    if setup.submissions is None:
        yield settings, setup, {}
        return
    from negobus_services.contest.intake import admit, terms_for

    folder = Path(setup.submissions).expanduser()
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"--out {out} is inside {folder}, where it would be taken for a team: choose another"
        )
    scenario_folders = [s if isinstance(s, str) else s["path"] for s in origin.get("scenarios", ())]
    terms = terms_for(setup.memory, setup.no_sandbox, [folder, out, *scenario_folders], settings.forget)
    stored, forfeited = _stored(out)
    with Processes() as processes:  # for a folder that is removed however this command ends
        teams = {entrant.title: (entrant, team) for entrant, team in admit(folder, processes.scratch, terms)}
        entrants = [teams[e.title][0] if e.title in teams else e for e in settings.entrants]
        entrants, late, mended = _compare(stored, entrants, folder)
        again = tuple(dict.fromkeys([*setup.replace, *mended]))
        commands = {}
        for number, (title, (_, team)) in enumerate(teams.items()):
            if title in forfeited and title not in again:  # it need not fail again against a late team
                team = replace(team, problem=forfeited[title])
            commands[title] = team.relay_command(processes.scratch / f"team-{number}.json")
        setup = replace(setup, replace=again, extend=setup.extend or bool(late))
        with _set_aside([path for title in again if title in teams for path in logs_of(out, stored, title)]):
            yield replace(settings, entrants=tuple(entrants)), setup, commands


@contextlib.contextmanager
def _set_aside(logs: list[Path]) -> Iterator[None]:
    """So that feedback shows only the log of the new submission. They come back if the command is refused."""
    moved = {log.rename(log.with_suffix(".old")): log for log in logs}
    try:
        yield
    except InputError:
        for old, log in moved.items():
            old.rename(log)
        raise


def logs_of(run: Path, entrants: Sequence[Entrant], title: str) -> list[Path]:
    """One for each of an entrant's processes."""
    hosts = zip(entrants, host_names(entrants, 1), strict=True)
    stems = [name.rpartition(".")[0] for entrant, names in hosts if entrant.title == title for name in names]
    return [path for stem in stems for path in sorted((run / "logs").glob(f"agent-{stem}.*.log"))]


def _stored(out: Path) -> tuple[Sequence[Entrant], dict[str, str]]:
    """The entrants of the run so far, and why each that has forfeited did."""
    if not (out / FILE_NAME).is_file():
        return (), {}
    with Store(out) as store:
        entrants = store.settings.entrants
        return entrants, {entrants[index].title: reason for index, reason in forfeits_in(store).items()}


def _compare(
    stored: Sequence[Entrant], entrants: list[Entrant], folder: Path
) -> tuple[list[Entrant], list[str], list[str]]:
    """The entrants in their stored order, which names their logs, and the titles of late and of mended teams."""
    was = {entrant.title: entrant for entrant in stored}
    teams = {entrant.title: entrant for entrant in entrants if is_team(entrant)}
    if gone := [entrant.title for entrant in stored if is_team(entrant) and entrant.title not in teams]:
        raise InputError(
            f"the run has teams that {folder} lacks ({', '.join(gone[:8])}): put them back, or choose a new --out. "
            "To take a team out of the marks, leave an empty folder of its name."
        )
    late = [title for title in teams if was and title not in was]
    mended = [title for title, entrant in teams.items() if was.get(title, entrant) != entrant]
    for what, titles in (("New", late), ("Changed", mended)):
        if titles:
            err.print(
                plain(f"{what} since the last command, so their negotiations are played: {', '.join(titles)}")
            )
    places = {title: place for place, title in enumerate(was)}
    return sorted(entrants, key=lambda entrant: places.get(entrant.title, len(places))), late, mended
