"""The list of commands. A command's module imports what is slow to load only when it runs."""

import logging
from importlib.metadata import version
from typing import Annotated

import typer

from negobus_services.cli import (
    agents,
    check,
    credentials,
    demo,
    monitor,
    new,
    options,
    play,
    predictor,
    replay,
    report,
    results,
    scenario,
    serve,
    tournament,
    trace,
    verify,
    watch,
)

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"negobus {version('negobus')}")
        raise typer.Exit


@app.callback(epilog=options.example("negobus play boulware conceder --scenario job_offer"))
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Agents in their own processes negotiate through an MQTT broker, under a referee."""
    logging.basicConfig(format="%(message)s")


app.command(epilog=demo.EXAMPLE)(demo.demo)
app.command(epilog=play.EXAMPLE)(play.play)
app.command(epilog=tournament.EXAMPLE)(tournament.tournament)
app.command(epilog=results.EXAMPLE)(results.results)
app.command(epilog=trace.EXAMPLE)(trace.trace)
app.command(epilog=replay.EXAMPLE)(replay.replay)
app.command(epilog=verify.EXAMPLE)(verify.verify)
app.command(epilog=watch.EXAMPLE)(watch.watch)
app.command(epilog=monitor.EXAMPLE)(monitor.monitor)
app.command(epilog=report.EXAMPLE)(report.report)
app.command(epilog=agents.EXAMPLE)(agents.agents)
app.command(epilog=new.EXAMPLE)(new.new)
app.command(epilog=check.EXAMPLE)(check.check)
app.add_typer(credentials.app, name="credentials")
app.add_typer(scenario.app, name="scenario")
app.add_typer(predictor.app, name="predictor")
app.add_typer(serve.app, name="serve")
