"""`negobus grades`: the gradebook of one class or of a whole course."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from negobus.errors import InputError
from negobus.wording import listed_below
from negobus_services.cli import options
from negobus_services.system import output

EXAMPLE = options.example("negobus grades runs/homework1 runs/week2 --out grades.csv")

Classes = Annotated[list[Path], Argument(metavar="RUN...", help="The folders of the classes.")]


def grades(
    runs: Classes,
    out: Annotated[Path | None, Option(metavar="FILE", help="The .csv or .xlsx file to write.")] = None,
    json: options.Json = False,
) -> None:
    """Write a gradebook: each student's points, standing among those in the same role, and attempts."""
    from negobus_services.analysis.formats.spreadsheet import check_spreadsheet, save_grid
    from negobus_services.classroom.records.gradebook import gradebook

    if out is None and not json:
        raise InputError("say where the gradebook goes: add --out grades.csv, --out grades.xlsx or --json")
    check_spreadsheet(out)
    table = gradebook(runs)
    lines = table.as_objects()
    if out is not None:
        save_grid(out, table)
    if json:
        output.print_json(lines)
        return
    output.show(f"Wrote {out}, with a line for each of {len(lines):,} students.")
    _list("Did not play at all:", [line for line in lines if not (line["played"] or line["not ranked"])])
    _list('See the column "not ranked" for:', [line for line in lines if line["not ranked"]])


def _list(heading: str, lines: Sequence[Mapping[str, object]]) -> None:
    """Each student gets a line and their id, since a name may hold a comma, or be another student's too."""
    names = [f"{line['name']} ({line['id']})" if line["id"] else str(line["name"]) for line in lines]
    if names:
        output.show(*(heading + listed_below(names, 10)).split("\n"))
