"""The latest forecasts of every series, in bounded memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from olframe.geometry.vectors import Array

ACTUAL = "actual"
FEWEST_TIMES, MOST_TIMES = 12, 168
"""For a series. The most is a week of hours."""
MOST_ROWS = 2**18
FANNED = 0.05, 0.25, 0.5, 0.75, 0.95
"""Of many levels, those nearest to these are kept."""


class Recent(NamedTuple):
    """A value at a time. Its name is `actual`, `mix`, `uniform mean` or a level, such as `q0.9`."""

    series: str
    time: str
    name: str
    value: float


def fanned(levels: Sequence[float]) -> list[int]:
    """The places of the levels that a fan shows."""
    if len(levels) <= len(FANNED):
        return list(range(len(levels)))
    return sorted({int(np.abs(np.subtract(levels, it)).argmin()) for it in FANNED})


def middle(levels: Sequence[float]) -> int:
    """The place of the level that stands for them all."""
    return int(np.abs(np.subtract(levels, 0.5)).argmin()) if levels else 0


class RecentForecasts:
    """Of several forecasts for one time, the last one that was added is kept."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._series, self._times = np.empty(0, int), np.empty(0)
        self._values = np.empty((0, len(names)))

    def add(self, series: Array, times: Array, values: Array) -> None:
        if not len(series):
            return
        series, times = np.append(self._series, series), np.append(self._times, times)
        order = np.lexsort((times, series))
        is_last = np.append((np.diff(series[order]) != 0) | (np.diff(times[order]) != 0), True)
        order = order[is_last]
        later = np.searchsorted(series[order], series[order], "right") - np.arange(len(order))
        order = order[later <= np.clip(MOST_ROWS // (series.max() + 1), FEWEST_TIMES, MOST_TIMES)]
        self._series, self._times = series[order], times[order]
        self._values = np.vstack([self._values, values])[order]

    def times(self, series: int) -> Array:
        return self._times[self._series == series]

    def rows(self, series: int, name: str, times: Sequence[str]) -> Iterator[Recent]:
        """Under the series' name, and with its `times` as text."""
        for time, values in zip(times, self._values[self._series == series].tolist(), strict=True):
            yield from (Recent(name, time, *it) for it in zip(self.names, values, strict=True))
