"""Time-dependent concession (Faratin, Sierra and Jennings, 1998)."""


def concession_curve(progress: float, start: float, end: float, e: float) -> float:
    """The utility demanded: `end` + (1 − progress^(1/e)) × (`start` − `end`).

    With `e` under 1 it holds out until near the deadline, and above 1 it gives way early.
    """
    conceded: float = progress ** (1 / e)
    return end + (1 - conceded) * (start - end)
