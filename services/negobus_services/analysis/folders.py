"""Pairs of profiles from one folder share a domain, and often a profile, so together they are one observation.

Each pair still counts once in a mean. The mean's error is the jackknife's, which leaves out one folder at a time.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from negobus.errors import InputError
from negobus.preferences.domain import Floats
from negobus.preferences.search import Indices
from negobus_schemas.scenario import Issue, Scenario
from negobus_services.analysis.intervals import Moments
from negobus_services.runs.plan import Plan


def folder_of(scenario: Scenario) -> str | None:
    """The folder from which its profiles were chosen, if there was a choice.

    Release 0.2 stored that only in the name, as in `party (a v b)`.
    """
    versus = " v ".join(Path(profile.name).stem for profile in scenario.profiles)
    named = scenario.name.removesuffix(f" ({versus})")
    return scenario.folder or (named if named != scenario.name else None)


def folders_of(plan: Plan) -> Indices:
    """For each scenario, the number of its folder. A recording's scenarios come from none."""
    if plan.settings.recorded:
        return np.arange(len(plan.scenarios))
    numbers: dict[object, int] = {}
    keys = (_source(scenario) or position for position, scenario in enumerate(plan.scenarios))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


def shared_folders(scenarios: Iterable[Scenario]) -> list[tuple[str, int]]:
    """Each folder that gives several of the scenarios, and how many. The largest comes first."""
    sizes = Counter(filter(None, map(_source, scenarios)))
    return [(folder, count) for (folder, *_), count in sizes.most_common() if count > 1]


def _source(scenario: Scenario) -> tuple[str, tuple[Issue, ...], str] | None:
    """What choices of profiles have in common. Two folders may have one name, and one folder two domains."""
    return (folder, scenario.issues, scenario.description) if (folder := folder_of(scenario)) else None


def refuse_shared_folders(scenarios: Iterable[Scenario]) -> None:
    """For --stop-early, whose test takes each scenario for an observation."""
    for folder, count in shared_folders(scenarios):
        raise InputError(
            f"--stop-early needs scenarios that are independent, and {count:,} are from {folder}: "
            "play one pair of profiles from each folder, or leave --stop-early out"
        )


def observations(values: Floats, folders: Indices) -> Floats:
    """From a row for each scenario, one for each of their `folders`. NaN marks a missing value.

    The new rows have the same mean, and any method for independent rows finds the right error in them.
    """
    names, places = np.unique(folders, return_inverse=True)
    if len(names) == len(folders):
        return values
    sums, counts = np.zeros((2, len(names), *values.shape[1:]))
    np.add.at(sums, places, np.nan_to_num(values))
    np.add.at(counts, places, ~np.isnan(values))
    return _pseudo_values(sums, counts)


class FolderMoments:
    """The moments of `observations`, fed one scenario at a time. It keeps sums only if scenarios share a folder."""

    def __init__(self, shape: tuple[int, ...], folders: Indices) -> None:
        self._folders, self._moments = folders, Moments(shape)
        count = len(np.unique(folders))
        self._sums = np.zeros((2, count, *shape)) if count < len(folders) else None

    def add(self, scenario: int, values: ArrayLike, at: Any) -> None:
        if self._sums is None:
            self._moments.add(values, at)
        else:
            sums, counts = self._sums[:, self._folders[scenario]]
            sums[at] += np.nan_to_num(values)
            counts[at] += ~np.isnan(values)

    def finished(self) -> Moments:
        if self._sums is not None:
            for values in _pseudo_values(*self._sums):
                self._moments.add(values)
            self._sums = None
        return self._moments


def _pseudo_values(sums: Floats, counts: Floats) -> Floats:
    """The jackknife's, centred on the mean of all values. With folders of one size they are the folders' means."""
    total, folders = counts.sum(axis=0), (counts > 0).sum(axis=0)
    mean = sums.sum(axis=0) / np.maximum(total, 1)
    pulls = (sums - counts * mean) / np.maximum(total - counts, 1)  # how far each folder moves the mean
    pulls -= pulls.sum(axis=0) / np.maximum(folders, 1)
    return np.where(counts > 0, mean + (folders - 1) * pulls, np.nan)
