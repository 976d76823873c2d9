"""`negobus merge`: joins the shards of a tournament into one run."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from negobus.errors import RunError
from negobus_services.cli import options
from negobus_services.playing.cluster import merging
from negobus_services.playing.starting.values import out_folder
from negobus_services.system import output

EXAMPLE = options.example("negobus merge shards/* --out runs/league")


def merge(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="The shards' folders.")],
    out: Annotated[str, Option(metavar="RUN", help="The folder of the whole run. Merging again adds to it.")],
    json: options.Json = False,
) -> None:
    """Join the shards of a tournament into one run.

    It exits with code 1, and names what is missing, until the run is whole.
    """
    merged = merging.merge(runs, out_folder(out))
    if json:
        output.print_json([merged])
    else:
        repeated = f", and {merged.repeated:,} that were there already" if merged.repeated else ""
        stored = merged.planned - merged.missing
        output.show(
            f"{out} holds {stored:,} of {merged.planned:,} negotiations. "
            f"The parts gave {merged.added:,} new ones{repeated}."
        )
    if merged.unequal:
        output.note(
            f"Warning: of those that were played twice, {merged.unequal:,} had different results, and the first was "
            "kept. An agent may depend on the time, or on random numbers that its seed does not give."
        )
    if merged.missing:
        raise RunError(_what_is_missing(merged))
    if not json:
        output.note(f"To see the results: {shlex.join(['negobus', 'results', out])}")


def _what_is_missing(merged: merging.Merged) -> str:
    named = sum(last - first + 1 for first, last in merged.missing_ids)
    ids = _as_ranges(merged.missing_ids, ", ") + (" and more" if named < merged.missing else "")
    found = f"{merged.missing:,} of {merged.planned:,} negotiations are missing (ids {ids})."
    if not merged.missing_shards:
        return f"{found} The tournament's command, with this --out, plays them."
    spans: list[tuple[int, int]] = []
    for shard in merged.missing_shards:
        spans.append((spans.pop()[0] if spans and spans[-1][1] == shard - 1 else shard, shard))
    which = f"shard{'s' * (len(merged.missing_shards) > 1)} {_as_ranges(spans, ',')} of {merged.shards}"
    return f"{found} They belong to {which}: play or resume that, and merge again."


def _as_ranges(spans: list[tuple[int, int]], between: str) -> str:
    """Shards are written as `sbatch --array` takes them, as in 2,5-7."""
    return between.join(f"{first}-{last}" if last > first else str(first) for first, last in spans)
