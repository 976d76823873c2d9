"""What the soak tests share. A blow is a kill or a stop of one process."""

import contextlib
import signal
import time
from collections import Counter
from dataclasses import dataclass, field

import psutil


@dataclass
class Tally:
    in_play: Counter = field(default_factory=Counter)
    """The blows that fell while negotiations were being played, by deed and victim. Only these count."""
    others: int = 0
    """The blows that fell while the run was starting, recovering from the last one, or ending."""
    compared: int = 0
    differences: list[str] = field(default_factory=list)

    def __add__(self, other):
        return Tally(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def __str__(self):
        kills = sum(number for (deed, _), number in self.in_play.items() if deed == "kill")
        return (
            f"{self.in_play.total():,} kills and stops in play ({kills:,} kills), and {self.others:,} at other times: "
            f"{len(self.differences):,} differences in {self.compared:,} negotiations"
        )


def stay_stopped(process, rng, longest):
    """Let a stopped process go on after a moment, after more than the budget of a turn, or rarely after `longest`."""
    try:
        time.sleep(rng.choices([0.3, 3.5, longest], [0.6, 0.37, 0.03])[0])
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGCONT)
