"""`negobus scenario`: look at a scenario, convert it, or draw new ones."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from negobus.errors import InputError
from negobus.scenarios import load_scenario
from negobus_schemas.scenario import Scenario
from negobus_services.analysis.formats.writing import check_page
from negobus_services.cli import options
from negobus_services.system import output

MAX_COUNT = 100_000

Folder = Annotated[
    str, Argument(metavar="DIR", help="A scenario's folder or spreadsheet, or a shipped example.")
]
Format = Annotated[str, Option(metavar="F", help="The format to write: toml, negmas or genius.")]

app = options.subcommands(
    "Look at a scenario, convert it, or draw new ones.", "negobus scenario show job_offer"
)


@app.command(epilog=options.example("negobus scenario show job_offer --plot job_offer.html"))
def show(
    folder: Folder,
    domain: options.Domain = None,
    profiles: options.Profiles = None,
    outcome: Annotated[
        list[str] | None,
        Option(metavar="JSON", help='An outcome to value, as {"issue": value, ...}. It may be repeated.'),
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE.html", help="Draw the outcome space there.")] = None,
    json: options.Json = False,
) -> None:
    """Describe a scenario. It prints the issues and profiles, and the Nash, Kalai and maximum-welfare points."""
    from negobus.scenarios.collection import load_playable_or_own
    from negobus_services.analysis.scenario.summary import Description, Summary

    check_page("--plot", plot)
    scenario = load_playable_or_own(folder, domain, profiles)
    summary = (Summary if len(scenario.profiles) > 1 else Description)(scenario, outcome or ())
    if plot is not None:
        if not isinstance(summary, Summary):
            raise InputError(f"--plot draws each side against another, and {folder} has only one profile")
        from negobus_services.analysis.scenario.page import write_plot

        write_plot(summary, plot)
        output.note(f"Wrote {plot}")
    if json:
        output.print_json([summary.as_json()])
    else:
        summary.print()


@app.command(
    epilog=options.example("negobus scenario convert job_offer --format genius --out job_offer_xml"),
)
def convert(
    folder: Folder,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    format: Format = "toml",
    domain: options.Domain = None,
    profiles: options.Profiles = None,
) -> None:
    """Write a scenario in another format, with the same utilities."""
    from negobus.scenarios.writing import save_scenario

    output.show(*save_scenario(load_scenario(folder, domain, profiles, seats=None), out, format))


@app.command(epilog=options.example("negobus scenario generate anl2024 --count 20 --out scenarios"))
def generate(
    kind: Annotated[str, Argument(metavar="KIND", help="price, items, additive, anl2024 or anl2026.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder that gets a folder for each scenario.")],
    count: Annotated[int, Option(metavar="N", help="Scenarios to draw.")] = 10,
    seed: Annotated[
        int | None, Option(metavar="N", help="Reproduces them. By default one that nobody can guess.")
    ] = None,
    issues: Annotated[int | None, Option(metavar="N", help="additive: the issues (default 5).")] = None,
    values: Annotated[
        int | None, Option(metavar="N", help="additive: each issue's values (default 5).")
    ] = None,
    conflict: Annotated[
        float | None,
        Option(metavar="C", help="additive: from 0, the same tastes, to 1, opposite ones (default 0.5)."),
    ] = None,
    seats: Annotated[int | None, Option(metavar="N", help="additive: the profiles (default 2).")] = None,
    no_gain: Annotated[
        float | None,
        Option(metavar="P", help="price: the chance that no price is a gain to both sides (default 0.25)."),
    ] = None,
    format: Format = "toml",
) -> None:
    """Draw random scenarios, each in a folder of its own."""
    from negobus.scenarios import generators, story_generators
    from negobus.scenarios.seeds import secret_seed
    from negobus.scenarios.writing import save_scenario

    kinds: dict[str, Callable[..., Iterator[Scenario]]] = {
        "price": story_generators.price,
        "items": story_generators.items,
        "additive": generators.additive,
        "anl2024": generators.anl2024,
        "anl2026": generators.anl2026,
    }
    if kind not in kinds:
        raise InputError(f"KIND must be one of {', '.join(kinds)}, not {kind!r}")
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"--count must be from 1 to {MAX_COUNT:,}, not {count}")
    asked: dict[str, Any] = {"issues": issues, "values": values, "conflict": conflict, "seats": seats}
    shape = {name: value for name, value in asked.items() if value is not None}
    if shape and kind != "additive":
        raise InputError(f"--{next(iter(shape))} applies only to additive scenarios")
    if no_gain is not None:
        if kind != "price":
            raise InputError("--no-gain applies only to price scenarios")
        shape["no_gain"] = no_gain
    seed = secret_seed() if seed is None else seed
    for scenario in kinds[kind](count, seed, **shape):
        save_scenario(scenario, out / scenario.name, format)
    output.show(f"Wrote {count:,} scenario{'s' * (count > 1)} of seed {seed} to {out}")
