"""A tournament's progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Self

from rich.progress import BarColumn, Progress, TextColumn

from negobus_services.cli.commentary import Waiting
from negobus_services.cli.output import err
from negobus_services.plan import Plan
from negobus_services.rows import Row

LOG_SECONDS = 10.0


class ProgressBar(Waiting):
    def __enter__(self) -> Self:
        columns = BarColumn(), TextColumn("{task.description}")
        self._bar = Progress(*columns, console=err, refresh_per_second=4, disable=not err.is_terminal)
        return self

    def __exit__(self, *_: object) -> None:
        if err.is_terminal:
            self._bar.stop()

    def planned(self, plan: Plan, done: int, faults: int) -> None:
        super().planned(plan, done, faults)
        self._total, self._done, self._done_before, self._faults = plan.size, done, done, faults
        self._began = self._logged = time.monotonic()
        err.print(
            f"{plan.size:,} negotiations are planned" + (f", and {done:,} are stored." if done else ".")
        )
        self._task = self._bar.add_task("starting", total=plan.size, completed=done)
        self._bar.start()

    def stored(self, rows: Sequence[Row]) -> None:
        self._done += len(rows)
        self._faults += sum(row.fault is not None for row in rows)
        now = time.monotonic()
        left = (self._total - self._done) * (now - self._began) / (self._done - self._done_before)
        status = f"{self._done:,} of {self._total:,}, {timedelta(seconds=round(left))} left, faults: {self._faults:,}"
        if err.is_terminal:
            self._bar.update(self._task, completed=self._done, description=status)
        elif now - self._logged >= LOG_SECONDS or self._done == self._total:
            self._logged = now
            err.print(status)
