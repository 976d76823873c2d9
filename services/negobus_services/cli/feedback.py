"""`negobus feedback`, and the table of marks that `negobus tournament` also shows."""

import re
import shlex
from collections.abc import Container
from itertools import count
from pathlib import Path
from typing import Annotated

from msgspec.structs import astuple
from typer import Option

from negobus.errors import InputError
from negobus_services.analysis.caveats import about_forfeits, about_run, about_scores
from negobus_services.analysis.formats.spreadsheet import Grid, save_grid
from negobus_services.analysis.formats.writing import write_page
from negobus_services.analysis.wording import close_calls
from negobus_services.cli import options, tables
from negobus_services.contest.marks import Mark, Marks
from negobus_services.playing.starting.submissions import logs_of
from negobus_services.runs.classes import is_class
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus feedback runs/class --out feedback")


def feedback(
    run: options.Run,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write marks.csv and the pages in.")],
    json: options.Json = False,
) -> None:
    """Write a contest's marks and feedback. Each team's page has its results, its faults and its log."""
    from negobus_services.contest.page import FeedbackPage

    with Store(run) as store:
        if is_class(store.settings):
            raise InputError(
                f"{run} is a class, and feedback marks only contests. Its students had different roles and partners, "
                "so their scores do not rank them: use `negobus grades`"
            )
        if (stored := store.count()) < store.plan.size:
            raise InputError(
                f"{run} is unfinished, with {stored:,} of {store.plan.size:,} negotiations: "
                "run its command again to finish it"
            )
        marks, names = Marks(store), set[str]()
        table, notes = marks.table(), _notes(store, marks)
        for team in marks.teams:
            files = logs_of(run, store.settings.entrants, marks.titles[team])
            log = "".join(file.read_text("utf-8", "replace") for file in files)
            name = _file_name(marks.titles[team], names)
            names.add(name)
            write_page(out / name, FeedbackPage(store, marks, team, log).render(table[team]))
    save_grid(out / "marks.csv", Grid(Mark.__struct_fields__, list(map(astuple, table.values()))))
    if json:
        output.print_json(table.values())
    else:
        output.show(f"Wrote marks.csv and {len(table):,} pages in {out}.")
        output.show("Send each team only its own page.")
    output.note(*notes)


def show_marks(run: Path) -> None:
    with Store(run) as store:
        marks = Marks(store)
        notes = _notes(store, marks)
    tables.marks(list(marks.table().values()))
    if notes:
        output.show("", *notes)
    command = shlex.join(["negobus", "feedback", str(run), "--out", "feedback"])
    output.note("", f"To write the marks and each team's page: {command}")


def _notes(store: Store, marks: Marks) -> list[str]:
    """What the organiser must know before trusting the marks. These already say who forfeited, and why."""
    notes = [*close_calls(marks.standings), *about_run(store), *about_scores(marks.standings, compares=False)]
    return [note for note in notes if note not in about_forfeits(marks.standings)]


def _file_name(title: str, taken: Container[str]) -> str:
    """An agent that is not a submission may have a path or a command for its title."""
    stem = re.sub(r"^\.|[/\x00-\x1f]", "_", title).encode()[:240].decode(errors="ignore")
    return next(name for n in count(1) if (name := f"{stem}{f'-{n}' if n > 1 else ''}.html") not in taken)
