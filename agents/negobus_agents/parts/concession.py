"""Time-dependent concession (Faratin, Sierra and Jennings, 1998)."""

from typing import TypeVar

from negobus.preferences.domain import Floats

Progress = TypeVar("Progress", float, Floats)


def concession_curve(progress: Progress, start: float, end: float, e: float) -> Progress:
    """The utility demanded: `end` + (1 − progress^(1/e)) × (`start` − `end`).

    With `e` under 1 it holds out until near the deadline, and above 1 it gives way early.
    """
    conceded: Progress = progress ** (1 / e)
    return end + (1 - conceded) * (start - end)
