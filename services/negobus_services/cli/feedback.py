"""`negobus feedback`, and the options and the table that other commands use for a contest."""

import re
import shlex
from collections.abc import Container
from itertools import count
from pathlib import Path
from typing import Annotated

from rich.cells import cell_len
from typer import Option

from negobus.errors import InputError
from negobus_services.cli import options
from negobus_services.contest.marks import Mark, Marks
from negobus_services.results.pages import write_page
from negobus_services.results.spreadsheet import write_csv
from negobus_services.results.wording import number
from negobus_services.running.submissions import logs_of
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus feedback runs/class --out feedback")

Submissions = Annotated[
    str | None, Option(metavar="DIR", help="A contest: each folder, zip or .py file in DIR is one team.")
]
Memory = Annotated[int | None, Option(metavar="MB", help="The memory that a team may use (default 512).")]
NoSandbox = Annotated[
    bool | None, Option("--no-sandbox", help="Run the teams' code with your own rights, and without limits.")
]
Forget = Annotated[
    bool | None,
    Option("--forget", help="Start each team afresh for each negotiation, so that it can remember nothing."),
]


def feedback(
    run: options.Run,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write marks.csv and the pages in.")],
    json: options.Json = False,
) -> None:
    """Write a contest's marks and feedback. Each team's page has its results, its faults and its log."""
    from negobus_services.contest.page import FeedbackPage

    with Store(run) as store:
        if (stored := store.count()) < store.plan.size:
            raise InputError(
                f"{run} is unfinished, with {stored:,} of {store.plan.size:,} negotiations: "
                "run its command again to finish it"
            )
        marks, names = Marks(store), set[str]()
        table = marks.table()
        for team in marks.teams:
            files = logs_of(run, store.settings.entrants, marks.titles[team])
            log = "".join(file.read_text("utf-8", "replace") for file in files)
            name = _file_name(marks.titles[team], names)
            names.add(name)
            write_page(out / name, FeedbackPage(store, marks, team, log).render(table[team]))
    try:
        with (out / "marks.csv").open("w", encoding="utf-8", newline="") as file:
            write_csv(file, Mark, table.values())
    except OSError as error:
        raise InputError(f"cannot write {out / 'marks.csv'}: {error.strerror}") from None
    if json:
        output.print_json(table.values())
    else:
        output.out.print(output.plain(f"Wrote marks.csv and {len(table):,} pages in {out}."))
        output.out.print("Send each team only its own page.")


def show_marks(run: Path) -> None:
    with Store(run) as store:
        lines = list(Marks(store).table().values())
    names = [output.plain(line.agent) for line in lines]
    width = max(map(cell_len, ["team", *names]))
    output.out.print(f"rank  {'team':<{width}}   mark  deals  played  status")
    for name, line in zip(names, lines, strict=True):
        deals = f"{line.deals / line.negotiations:.0%}" if line.negotiations else "-"
        status = line.status + (f" in {line.faults:,}" if line.faults else "")
        output.out.print(
            f"{line.rank:>4}  {name}{' ' * (width - cell_len(name))} {number(line.mark):>6}  {deals:>5}  "
            f"{line.negotiations:>6,}  {status}{output.plain(f': {line.reason}') if line.reason else ''}"
        )
    command = shlex.join(["negobus", "feedback", str(run), "--out", "feedback"])
    output.err.print(f"\nTo write the marks and each team's page: {output.plain(command)}")


def _file_name(title: str, taken: Container[str]) -> str:
    """An agent that is not a submission may have a path or a command for its title."""
    stem = re.sub(r"^\.|[/\x00-\x1f]", "_", title).encode()[:240].decode(errors="ignore")
    return next(name for n in count(1) if (name := f"{stem}{f'-{n}' if n > 1 else ''}.html") not in taken)
