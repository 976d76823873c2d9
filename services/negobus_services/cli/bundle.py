"""`negobus bundle`: a finished run as one portable file."""

from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Annotated

from typer import Option

from negobus_services.cli import options
from negobus_services.system import output

EXAMPLE = options.example("negobus bundle runs/first --out study.zip")
MOST_LISTED = 20


def bundle(
    run: options.Run,
    out: Annotated[Path, Option(metavar="FILE.zip", help="The file to write.")],
    model: Annotated[
        Path | None, Option(metavar="FILE", help="The run's predictor model, if it has moved.")
    ] = None,
    keep: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Bundle this file as it is, whatever secret or path it seems to hold."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Write a run into one file that plays again.

    It holds the settings, scenarios, agents' own files, versions and results.
    """
    from negobus.wording import counted
    from negobus_services.bundles.making import make_bundle

    made = make_bundle(run, out, model, keep or ())
    if json:
        output.print_json([{"bundle": str(out), **made._asdict()}])
        return
    size = f"{max(1, round(out.stat().st_size / 1024)):,} kB"
    files = counted(len(made.files), "file") + " of yours" + ":" * bool(made.files)
    lines = [f"Wrote {out} ({size}), with {counted(made.rows, 'row')} and {files}"]
    lines += [f"  {name}" for name in _listing(made.files)]
    output.show(*lines, *made.notes)


def _listing(files: list[str]) -> list[str]:
    """Deep folders get one line each if need be, so that a library does not crowd out the user's own files."""
    paths = list(map(PurePosixPath, files))
    counts = Counter(paths)
    for depth in range(max((len(path.parts) for path in paths), default=0), 1, -1):
        counts = Counter(PurePosixPath(*path.parts[:depth]) for path in paths)
        if len(counts) <= MOST_LISTED:
            break
    whole = set(paths)
    lines = [
        str(path) if path in whole else f"{path}/ ({count:,} in all)"
        for path, count in sorted(counts.items())
    ]
    return lines[:MOST_LISTED] + ["and more, which --json lists"] * (len(lines) > MOST_LISTED)
