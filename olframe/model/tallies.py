"""What is known of each series at each forecast."""

from typing import Any

import numpy as np

from olframe.data.series import with_room
from olframe.engine.loop import LEARN, PREDICT, STEP
from olframe.geometry.vectors import Array
from olframe.jit import kernel
from olframe.state.damage import require


class Tallies:
    """Some numbers for each series, by its number."""

    def __init__(self, first: Any, each: int = 1) -> None:
        """A series may have several rows `each`, one after the other."""
        self.first, self._each = np.array(first, float), each
        self._rows = np.empty((0, len(self.first)))

    def of(self, series: Array | int) -> Array:
        """All of them, with room for these series."""
        self._rows = with_room(self._rows, np.max(series, initial=-1) + 1, self.first)
        return self._rows

    def forget(self, series: Array) -> None:
        rows = self._each * series[:, None] + np.arange(self._each)
        self.of(rows)[rows] = self.first

    def known(self, steps: Array, series: Array, values: Array) -> Array:
        """Add up the rows' `values` as they are learned, and give the sums at each forecast."""
        sums = np.zeros(values.shape)
        _add_up(steps, series, np.ascontiguousarray(values, float), self.of(series), sums)
        return sums

    def export(self) -> Array:
        return self._rows

    def restore(self, saved: Array) -> None:
        require(saved.shape[1:] == self.first.shape, "a series' tallies have the wrong size")
        self._rows = np.array(saved, float)


@kernel
def _add_up(steps: Array, series: Array, values: Array, totals: Array, sums: Array) -> None:
    for step in steps:
        row = step // STEP
        for k in range(values.shape[1]):
            if step & PREDICT:
                sums[row, k] = totals[series[row], k]
            if step & LEARN:
                totals[series[row], k] += values[row, k]
