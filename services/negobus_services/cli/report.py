"""`negobus report`: a run as one HTML file."""

from pathlib import Path
from typing import Annotated

from typer import Option

from negobus_services.analysis.formats.writing import check_page, write_page
from negobus_services.cli import options
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus report runs/first --out first.html")


def report(
    run: options.Run,
    out: Annotated[Path, Option(metavar="FILE.html", help="The file to write, or to replace.")],
) -> None:
    """Write a run as one HTML file. It holds the leaderboard, opponent matrix, box plots, faults and settings."""
    from negobus_services.web.report.document import render

    check_page("--out", out)
    with Store(run) as store:
        write_page(out, render(store))
    output.note(f"Wrote {out}")
