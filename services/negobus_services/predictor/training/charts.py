"""Charts of a training and of an evaluation, each a page that needs no network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from plotly.subplots import make_subplots

from negobus_services.predictor.training.evaluation import Accuracy, Reliability
from negobus_services.results.pages import PLOTLY_CONFIG, write_page

_ESTIMATORS = {
    "model": "mae",
    "constant": "constant_mae",
    "rule of thumb": "rule_mae",
    "curve fit": "curve_mae",
}


def draw_training(epochs: Sequence[tuple[float, float, float]], path: Path) -> None:
    figure = make_subplots(cols=2, subplot_titles=["Loss", "Learning rate"])
    numbers = list(range(1, len(epochs) + 1))
    for name, values in zip(("training", "validation", "rate"), zip(*epochs, strict=True), strict=True):
        figure.add_scatter(x=numbers, y=values, name=name, row=1, col=2 if name == "rate" else 1)
    figure.update_xaxes(title="epoch").update_yaxes(type="log", col=2)
    _write(figure, path)


def draw_evaluation(
    calibration: Mapping[float, float],
    over_time: Mapping[str, Accuracy],
    chances: Mapping[str, Reliability],
    path: Path,
) -> None:
    figure = make_subplots(
        cols=3, subplot_titles=["Calibration", "Error over time", "Calibration of the chances"]
    )
    for column in (1, 3):
        ideal = {"name": "ideal", "showlegend": column == 1, "line": {"dash": "dot", "color": "grey"}}
        figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", row=1, col=column, **ideal)
    for when, figures in chances.items():
        if figures.bins:
            given, accepted, counts = zip(*figures.bins, strict=True)
            offers = [f"{count:,} offers" for count in counts]
            figure.add_scatter(x=given, y=accepted, hovertext=offers, name=f"accepted {when}", row=1, col=3)
    figure.update_xaxes(title="chance given", col=3).update_yaxes(title="share accepted", col=3)
    figure.add_scatter(x=list(calibration), y=list(calibration.values()), name="observed", row=1, col=1)
    for name, field in _ESTIMATORS.items():
        errors = [getattr(figures, field) for figures in over_time.values()]
        figure.add_scatter(x=list(map(float, over_time)), y=errors, name=name, row=1, col=2)
    figure.update_xaxes(title="quantile of the estimate", col=1).update_xaxes(title="progress", col=2)
    figure.update_yaxes(title="share of true values below it", col=1)
    figure.update_yaxes(title="mean absolute error", rangemode="tozero", col=2)
    _write(figure, path)


def _write(figure: Any, path: Path) -> None:
    write_page(path, figure.update_layout(template="plotly_white").to_html(config=PLOTLY_CONFIG))
