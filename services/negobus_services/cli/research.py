"""`negobus research`: the games of a course, without the students' identities."""

from pathlib import Path
from typing import Annotated

from typer import Option

from negobus_services.cli import options
from negobus_services.cli.grades import Classes
from negobus_services.system import output

EXAMPLE = options.example("negobus research runs/homework1 runs/week2 --out study.csv")


def research(
    runs: Classes, out: Annotated[Path, Option(metavar="FILE", help="The .csv or .xlsx file to write.")]
) -> None:
    """Export classes for research: a line for each student in each game, with no names, ids, links or messages."""
    from negobus_services.analysis.formats.spreadsheet import check_spreadsheet, save_grid
    from negobus_services.classroom.records.research import research_table

    check_spreadsheet(out)
    save_grid(out, table := research_table(runs))
    output.show(f"Wrote {out}, with {len(table.lines):,} lines.")
