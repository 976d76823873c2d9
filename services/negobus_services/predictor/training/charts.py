"""Charts of a training and of an evaluation, each a page that needs no network."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from negobus_services.analysis.figures.web_chart import Axis, Series, chart
from negobus_services.analysis.formats.markup import card, document, node
from negobus_services.analysis.formats.writing import write_page
from negobus_services.predictor.training.evaluation import Accuracy, Reliability

_ESTIMATORS = {
    "predictor model": "mae",
    "constant": "constant_mae",
    "rule of thumb": "rule_mae",
    "curve fit": "curve_mae",
}
_IDEAL = Series([0, 1], [0, 1], "dashed", "muted", "ideal")

Panel = tuple[list[Series], Axis, Axis]


def draw_training(epochs: Sequence[tuple[float, float, float]], path: Path) -> None:
    numbers, across = range(1, len(epochs) + 1), Axis("epoch", whole=True)
    training, validation, rates = zip(*epochs, strict=True)
    losses = [
        Series(numbers, training, "curve", "seat0", "training"),
        Series(numbers, validation, "curve", "seat1", "validation"),
    ]
    rate = [Series(numbers, rates, "curve", "seat0")]
    panels = {"Loss": (losses, across, Axis()), "Learning rate": (rate, across, Axis(log=True))}
    _write("Training of a predictor model", panels, path)


def draw_evaluation(
    calibration: Mapping[float, float],
    over_time: Mapping[str, Accuracy],
    chances: Mapping[str, Reliability],
    path: Path,
) -> None:
    observed = [_IDEAL, Series(list(calibration), list(calibration.values()), "curve", "seat0", "observed")]
    progress, errors, accepted = list(map(float, over_time)), [], [_IDEAL]
    for place, (name, field) in enumerate(_ESTIMATORS.items()):
        means = [getattr(accuracy, field) for accuracy in over_time.values()]
        errors.append(Series(progress, means, "curve", f"seat{place}", name))
    for place, (when, reliability) in enumerate(chances.items()):
        if reliability.bins:
            given, shares, counts = zip(*reliability.bins, strict=True)
            tips = [f"{count:,} offers" for count in counts]
            accepted.append(Series(given, shares, "curve", f"seat{place}", f"accepted {when}", tips))
    panels = {
        "Calibration": (observed, Axis("quantile of the estimate"), Axis("share of true values below it")),
        "Error over time": (errors, Axis("progress"), Axis("mean absolute error", includes=[0])),
        "Calibration of the chances": (accepted, Axis("chance given"), Axis("share accepted")),
    }
    _write("Evaluation of a predictor model", panels, path)


def _write(title: str, panels: Mapping[str, Panel], path: Path) -> None:
    cards = (card(f"chart{n}", name, "", chart(name, *panels[name])) for n, name in enumerate(panels))
    write_page(path, document(title, "main { max-width: 52rem; }", node("h1", title), *cards))
