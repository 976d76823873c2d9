"""`negobus predictor`: train a model on stored runs, and measure one."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from rich.progress import Progress
from rich.table import Table
from typer import Argument, Option

from negobus.agent.prediction import checked_prior
from negobus.errors import InputError
from negobus_schemas.rule_sets import RULE_SETS
from negobus_services.analysis.formats.writing import check_page
from negobus_services.cli import options
from negobus_services.runs.store import Store
from negobus_services.system import extras, output
from negobus_services.system.output import plain

if TYPE_CHECKING:
    from negobus_services.predictor.training.evaluation import Accuracy, Reliability
    from negobus_services.predictor.training.validation import Comparison, Trained

app = options.subcommands("Train and measure the predictor's models.", "negobus predictor evaluate runs/test")

MAX_EPOCHS = 10_000
CURVES = "curves.html"


@app.command(epilog=options.example("negobus predictor train runs/training --out models/mine"))
def train(
    runs: Annotated[
        list[Path], Argument(metavar="RUN...", help="Runs, best played with --fresh-reservations.")
    ],
    folder: Annotated[
        Path,
        Option(
            "--out",
            metavar="DIR",
            help="Gets model.onnx, curves.html and a checkpoint. The same command resumes.",
        ),
    ],
    epochs: Annotated[int, Option(metavar="N", help="Passes, each over 32,768 examples at most.")] = 30,
    start_from: Annotated[
        Path | None, Option(metavar="DIR", help="Begin with the weights in an earlier training's --out.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Begin with random weights, not the shipped model's.")
    ] = False,
    paper: Annotated[
        bool, Option("--paper", help="Train the AgentRenting report's network, from scratch.")
    ] = False,
    response_times: Annotated[
        bool, Option("--response-times", help="Use them too. Play with that model is not reproducible.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", help="Draws the first weights and the batches.")] = 0,
    json: options.Json = False,
) -> None:
    """Adapt the model to the agents in stored runs. It says whether that helped, and exports it for --model."""
    if not 1 <= epochs <= MAX_EPOCHS or not 0 <= seed < 2**63:
        raise InputError(f"--epochs must be from 1 to {MAX_EPOCHS:,}, and --seed from 0 to 2^63 - 1")
    if start_from is not None and (from_scratch or paper):
        raise InputError(
            "--start-from goes on with that training's network: leave out --from-scratch and --paper"
        )
    from negobus_services.predictor.training.dataset import build, check_run

    with contextlib.ExitStack() as stack:
        stores = [stack.enter_context(Store(run)) for run in runs]
        for store in stores:
            check_run(store)
        extras.require("train", "training")
        from negobus_services.predictor.training import charts, fitting, validation

        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"cannot make the folder {folder} ({error.strerror}): choose another --out"
            ) from None
        if start_from is not None:
            fitting.best_network(start_from)  # refuse it now, not after the runs are read
        bar = stack.enter_context(Progress(console=output.err, disable=not output.err.is_terminal))
        reading = bar.add_task("reading the runs", total=sum(store.count() for store in stores))
        data = build(stores, lambda: bar.advance(reading))
        learning = bar.add_task("training", total=epochs)

        def report(name: str, done: list[fitting.Epoch]) -> None:
            status = f"{name}: epoch {len(done)} of {epochs}, validation loss {done[-1].validation_loss:.3f}"
            bar.update(learning, completed=len(done), description=status)
            if not output.err.is_terminal:
                output.err.print(status)

        network: fitting.Start = "paper" if paper else "new" if from_scratch else "shipped"
        recipe = fitting.Recipe(epochs, seed, response_times, start_from, network)
        trained = validation.train(data, folder, recipe, report)
    charts.draw_training(trained.epochs, folder / CURVES)
    model = folder / validation.MODEL
    if json:
        output.print_json([msgspec.to_builtins(trained) | {"model": str(model)}])
        return
    if trained.resumed_at:
        output.show(f"Resumed after epoch {trained.resumed_at}.")
    _print_comparison(trained)
    output.show(f"Curves: {folder / CURVES}")
    output.show(f"To use it: --model {model}")


@app.command(epilog=options.example("negobus predictor evaluate runs/test --at 0.9 --opponent boulware"))
def evaluate(
    run: options.Run,
    at: Annotated[float, Option(metavar="P", help="The share of the negotiation that has passed.")] = 0.95,
    opponent: Annotated[
        list[str] | None, Option(metavar="AGENT", help="Estimate only this agent's values.")
    ] = None,
    model: options.Model = None,
    prior: Annotated[
        str | None,
        Option(metavar="LOW,HIGH", help="Your own prior, on the estimates' scale. It may list more values."),
    ] = None,
    chart: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also draw both calibrations and the error over time on a page."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Measure a model on a run. It compares estimates with the true values, and chances with what was accepted."""
    if not 0 <= at <= 1:
        raise InputError(f"--at must be from 0 to 1, not {at:g}")
    check_page("--chart", chart)
    believed = _prior(prior)
    from negobus_services.predictor.model import Model
    from negobus_services.predictor.training import evaluation

    with Store(run) as store:
        loaded = Model(Path(model).expanduser() if model else None)
        moments = [at] if json and chart is None else sorted({at, *evaluation.MOMENTS})
        examples = evaluation.run_examples(store, moments, opponent or ())
        everything = list(evaluation.trials(loaded, examples, believed))
        shown = RULE_SETS[store.settings.play.rules].shows_opponent
    found = [trial for trial in everything if trial.at == at]
    overall, by_opponent = evaluation.accuracy(found), evaluation.grouped(found, "opponent")
    calibration = evaluation.calibration(found) if found else {}
    over_time = evaluation.grouped(everything, "at")
    chances = evaluation.reliabilities(found)
    if chart is not None:
        from negobus_services.predictor.training.charts import draw_evaluation

        draw_evaluation(calibration, over_time, chances, chart)
    if json:
        more = {"at": at, "model": loaded.version, "opponents": by_opponent, "chances": chances}
        output.print_json([msgspec.to_builtins(overall) | more])
    elif not found:
        output.show(f"No negotiation lasted until {at:g} of its deadline: try a lower --at.")
    else:
        output.show(f"Model {loaded.version} at {at:.0%} of the deadline.")
        if not shown:
            output.show("Values run from 0, the opponent's worst outcome, to 1, its best.")
        output.show("Constant, rule and curve are the baselines' errors.")
        output.out.print(accuracy_table("opponent", [*by_opponent.items(), ("all", overall)]))
        _bars("Calibration: true values below each quantile", {f"{q:.0%}": v for q, v in calibration.items()})
        _bars("Error over time", {f"{float(t):.0%}": figures.mae or 0.0 for t, figures in over_time.items()})
        output.show(
            "", "Chances of the offers that were made, beside always giving the share accepted", style="bold"
        )
        output.out.print(reliability_table("offer", list(chances.items())))
        for when, figures in chances.items():
            if figures.bins:
                shares = {f"{given:.0%}": accepted for given, accepted, _ in figures.bins}
                _bars(f"Calibration of the chances, {when}: share accepted at each chance", shares)


def _prior(text: str | None) -> tuple[float, ...]:
    try:
        values = [] if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"--prior takes numbers with commas between, such as 0.2,0.6, not {text!r:.80}"
        ) from None
    return checked_prior(values, "--prior")


def _print_comparison(trained: "Trained") -> None:
    output.show(f"{trained.examples:,} examples. On scenarios that training did not see, over all moments:")
    compared = {"known": trained.known} | ({"left-out": trained.left_out} if trained.left_out else {})
    rows = [
        (f"{name} opponents, {model} model", getattr(comparison, model))
        for name, comparison in compared.items()
        for model in ("shipped", "trained")
    ]
    output.out.print(_table("", {"error": ".3f", "covered": ".0%", "Brier": ".3f"}, rows))
    for name, comparison in compared.items():
        output.show(f"On {name} opponents {_verdict(comparison)}.")
    if trained.left_out is None:
        output.show(
            "No opponent could be left out, so nothing is known about strangers: train on runs with more agents."
        )


def _verdict(comparison: "Comparison") -> str:
    low, high = comparison.gain_low, comparison.gain_high
    if low is None or high is None:
        return "one test scenario cannot show whether it helped: train on more scenarios"
    verdict = "it helped" if low > 0 else "it did harm" if high < 0 else "it made no clear difference"
    return f"{verdict}: the error changed by {-comparison.gain:+.3f} ({-high:+.3f} to {-low:+.3f}, at 95%)"


def accuracy_table(heading: str, rows: "list[tuple[str, Accuracy]]") -> Table:
    columns = {"count": ",", "error": ".3f", "covered": ".0%", "width": ".3f", "narrow": ".0%"}
    baselines = dict.fromkeys(("constant", "rule", "curve"), ".3f")
    return _table(heading, columns | baselines | {"bits": ".2f"}, rows)


def reliability_table(heading: str, rows: "list[tuple[str, Reliability]]") -> Table:
    return _table(
        heading, {"count": ",", "accepted": ".0%", "Brier": ".3f", "base rate": ".3f", "ECE": ".3f"}, rows
    )


def _table(heading: str, formats: Mapping[str, str], rows: Iterable[tuple[str, msgspec.Struct]]) -> Table:
    """`formats` names a column for each of the structs' first fields."""
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column(heading, overflow="fold")
    for name in formats:
        table.add_column(name, justify="right", no_wrap=True)
    for name, figures in rows:
        cells = zip(msgspec.structs.astuple(figures), formats.values(), strict=False)
        table.add_row(plain(name), *("-" if value is None else format(value, spec) for value, spec in cells))
    return table


def _bars(title: str, values: Mapping[str, float]) -> None:
    output.show("", f"{title}", style="bold")
    longest = max(values.values()) or 1.0
    for label, value in values.items():
        output.show(f"{label:>5} {value:.3f} {'#' * round(40 * value / longest)}")
