"""An agent's turn times in a stored run, as its host reported them to the referee."""

import numpy as np

from negobus.run import Run


def thinking_times(played: Run, agent: str) -> np.ndarray:
    return np.array(
        [
            event["think"]
            for row in played.rows()
            for event in played.trace(row["id"], everything=True)
            if event["type"] == "move" and row["agents"][event["seat"]] == agent
        ]
    )
