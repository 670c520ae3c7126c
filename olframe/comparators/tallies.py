"""Sums of rows by series, with no object and no loop for each series.

Terms are added in the rows' order, so the bits do not depend on where a table's pages are cut.
"""

import math
from collections.abc import Mapping

import numpy as np

from olframe.geometry.vectors import Array

CELLS_PER_SERIES = 16


class SeriesSums:
    """For each name, an array by series and column."""

    def __init__(self) -> None:
        self.sums: dict[str, Array] = {}

    def add(self, series: Array, terms: Mapping[str, Array]) -> None:
        count, places = int(series.max(initial=-1)) + 1, dict[int, Array]()
        for name, term in terms.items():
            width = term.shape[1]
            sums = self.sums.setdefault(name, np.zeros((0, width)))
            if count > len(sums):
                sums = self.sums[name] = np.pad(sums, ((0, count - len(sums)), (0, 0)))
            if width not in places:
                places[width] = (series[:, None] * width + np.arange(width)).ravel()
            np.add.at(sums.reshape(-1), places[width], np.asarray(term, float).ravel())


class Tally:
    """Sums by series and by a number, such as a horizon or an origin. A cell is one such pair.

    Past `most` cells, or 16 for each series, neighbouring numbers are joined into bins.
    """

    def __init__(self, columns: int, most: float = math.inf) -> None:
        self.series, self.numbers = np.zeros(0, int), np.zeros(0)
        self.sums = np.zeros((0, columns))
        self.peaks = np.zeros(0)
        """Each cell's largest value of what was given as `peaks`."""
        self._most, self._bin = most, 0.0
        self._waiting: list[tuple[Array, Array, Array, Array]] = []

    @property
    def is_binned(self) -> bool:
        return self._bin > 0

    def add(self, series: Array, numbers: Array, terms: Array, peaks: Array | None = None) -> None:
        self._waiting.append((series, numbers, terms, numbers if peaks is None else peaks))
        if sum(len(part[0]) for part in self._waiting) > len(self.series):
            self.settle()

    def settle(self) -> None:
        """Bring the attributes up to date with all that was added."""
        self._merge()
        while len(self.series) > max(self._most, CELLS_PER_SERIES * (self.series[-1:].sum() + 1)):
            gaps = np.diff(self.numbers)[np.diff(self.series) == 0]
            self._bin = 2 * self._bin or 2.0 ** math.ceil(math.log2(np.median(gaps)))
            self._merge()

    def _merge(self) -> None:
        # Each field is joined and dropped in turn, to keep the peak of memory low.
        series, numbers, terms, peaks = map(
            list,
            zip((self.series, self.numbers, self.sums, self.peaks), *self._waiting, strict=True),
        )
        self._waiting = []
        self.series, self.numbers = _drained(series), _drained(numbers)
        if self._bin:
            self.numbers = np.floor(self.numbers / self._bin) * self._bin
        cells, firsts = cells_of(self.series, self.numbers)
        self.series, self.numbers = self.series[firsts], self.numbers[firsts]
        self.peaks = maxima_by(cells, _drained(peaks))
        self.sums = sums_by(cells, _drained(terms))


def _drained(parts: list[Array]) -> Array:
    whole = np.concatenate(parts)
    parts.clear()
    return whole


def cells_of(series: Array, numbers: Array) -> tuple[Array, Array]:
    """Each row's cell, counted in the order of series and then number; and a row of each cell."""
    order = np.lexsort((numbers, series))
    opens = np.ones(len(order), bool)
    opens[1:] = (np.diff(series[order]) != 0) | (np.diff(numbers[order]) != 0)
    cells = np.empty(len(order), int)
    cells[order] = np.cumsum(opens) - 1
    return cells, order[opens]


def sums_by(groups: Array, terms: Array) -> Array:
    """By group and column."""
    return np.column_stack([np.bincount(groups, column) for column in terms.T])


def maxima_by(groups: Array, values: Array) -> Array:
    maxima = np.full(groups.max(initial=-1) + 1, -np.inf)
    np.maximum.at(maxima, groups, values)
    return maxima
