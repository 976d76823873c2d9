"""`negobus reproduce`: play a bundle again, and say what differs."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from typer import Argument, Option

from negobus.errors import InputError, RunError
from negobus.wording import listed
from negobus_services.cli import options
from negobus_services.cli.seats import in_terminal
from negobus_services.packing.packages import Difference, differences, installed
from negobus_services.playing.starting.progress import ProgressBar
from negobus_services.runs.store import Store
from negobus_services.system import output, portable

if TYPE_CHECKING:
    from negobus_services.bundles.archive import Bundle
    from negobus_services.bundles.reproducing import RowDifference

EXAMPLE = options.example("negobus reproduce study.zip --out runs/again")
MOST_SHOWN = 20


def reproduce(
    file: Annotated[Path, Argument(metavar="FILE.zip", help="What `negobus bundle` wrote.")],
    out: Annotated[Path, Option(metavar="RUN", help="A new folder for the run and the bundle's files.")],
    yes: Annotated[bool, Option("--yes", help="In a terminal, do not ask before running its code.")] = False,
    no_sandbox: options.NoSandbox = None,
    json: options.Json = False,
) -> None:
    """Run a bundle's code to play it again.

    Names the rows and the versions that differ, and exits 1 if a row does.
    """
    from negobus_services.bundles import reproducing
    from negobus_services.bundles.archive import Bundle
    from negobus_services.bundles.sources import check_portable

    with Bundle(file) as bundle:
        for entrant in bundle.settings.entrants:
            check_portable(entrant, is_bundled=True)
        reproducing.check_folder(bundle, out)
        packages = differences(bundle.manifest.packages, installed())
        output.note(*_notices(bundle, out, packages))
        if not yes and in_terminal() and not typer.confirm("Run it?", err=True):
            raise RunError("nothing was unpacked or run")
        request = reproducing.unpacked(bundle, out, bool(no_sandbox))
        try:
            with ProgressBar() as progress:
                portable.run(request.play(out, progress))
        except InputError as error:
            if absent := [package.name for package in packages if package.now is None]:
                advice = f"Not installed: {listed(absent, 8)}. The bundle's requirements.txt lists them."
                raise InputError(f"{error}\n{advice}") from None
            raise
        with Store(out) as store:
            players = list(reproducing.other_players(bundle, store))
            rows = reproducing.other_rows(bundle, store)
            shown = list(islice(rows, None if json else MOST_SHOWN))
            differing, total = len(shown) + sum(1 for _ in rows), max(bundle.row_count, store.count())
    if json:
        output.print_json(
            [{"rows": total, "differing_rows": shown, "differing_versions": packages + players}]
        )
    else:
        output.show(*_report(shown, differing, total, packages + players))
    if differing:
        raise RunError(f"{differing:,} of {total:,} rows differ from the bundle's.")


def _notices(bundle: "Bundle", out: Path, packages: Sequence[Difference]) -> Iterator[str]:
    yield f"This will run the code in {bundle.path} with your rights. Go on only if you trust whoever made it."
    entrants = bundle.settings.entrants
    if own := [
        entrant.agent for entrant in entrants if entrant.kind.needs_folder and not entrant.kind.is_team
    ]:
        yield f"Its agents include {listed(list(dict.fromkeys(own)), 8)}."
    if any(entrant.needs_language_model for entrant in entrants):
        yield "It will ask the language models that it names, perhaps at your cost. Their replies may differ."
    if bundle.settings.play.seconds is not None:
        yield "It has a time limit, so its rows depend on the machine's speed."
    if packages:
        yield f"Here these are missing or have another version: {listed([p.name for p in packages], 8)}."
    if cleaned := bundle.manifest.without_secrets:
        yield f"Secrets were taken out of {listed(cleaned, 8)}. Its files will be in {out / 'files'}."


def _report(
    shown: Sequence["RowDifference"], differing: int, total: int, versions: Sequence[Difference]
) -> Iterator[str]:
    for row in shown:
        if row.was is None or row.now is None:
            how = "only the bundle has it" if row.was else "the bundle lacks it"
        else:
            keys = sorted(row.was, key=lambda key: key not in ("ending", "fault", "utilities"))
            how = "; ".join(
                f"{key} was {_shown(row.was[key])}, now {_shown(row.now[key])}" for key in keys[:2]
            )
        yield f"Row {row.id} ({' v '.join(row.agents)}, {row.scenario}): {how}"
    if differing > len(shown):
        yield "There are more, which --json lists."
    if versions:
        yield "These versions differ:"
        yield from (f"  {version}" for version in versions)
    else:
        yield "No version differs."
    if not differing:
        yield f"All {total:,} rows are the same as the bundle's." if total > 1 else "The row is the same."


def _shown(value: object) -> str:
    rounded = (
        [round(each, 6) if isinstance(each, float) else each for each in value]
        if isinstance(value, list)
        else value
    )
    return f"{msgspec.json.encode(rounded).decode():.120}"
