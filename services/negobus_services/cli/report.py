"""`negobus report`: a run as one HTML file."""

from pathlib import Path
from typing import Annotated

from typer import Option

from negobus.errors import InputError
from negobus_services.cli import options, output
from negobus_services.store import Store

EXAMPLE = options.example("negobus report runs/first --out first.html")


def report(
    run: options.Run,
    out: Annotated[Path, Option(metavar="FILE.html", help="The file to write, or to replace.")],
) -> None:
    """Write a run as one HTML file. It holds the leaderboard, opponent matrix, box plots, faults and settings."""
    from negobus_services.monitor.report import render

    if out.suffix.lower() not in (".html", ".htm"):  # so that a slip cannot replace a run or an agent
        raise InputError(f"--out must name a file that ends in .html, not {out}")
    with Store(run) as store:
        page = render(store)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
    output.err.print(output.plain(f"Wrote {out}"))
