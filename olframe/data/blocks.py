"""Blocks that are counted in rows, or in runs of one value."""

import numpy as np
import pyarrow as pa

from olframe.data.series import Runs, with_room
from olframe.geometry.vectors import Array


class BlockCounter:
    """By series, `ticks` counts the rows, or the runs, from 0. `values` are the last runs'."""

    def __init__(self) -> None:
        self.ticks, self.values = np.empty(0, np.int64), np.empty(0, object)

    def make_room(self, series: int) -> None:
        self.ticks = with_room(self.ticks, series, -1)
        self.values = with_room(self.values, series, None)

    def advance(self, numbers: Array, column: pa.Array | None) -> Array:
        """The ticks of the next rows, given their series' numbers and their `--block` column."""
        self.make_room(numbers.max(initial=-1) + 1)
        runs, steps = Runs(numbers), np.ones(len(numbers), bool)
        if column is not None:
            coded = column.dictionary_encode()
            values = np.array(coded.dictionary.to_pylist(), object)[coded.indices.to_numpy()]
            steps = runs.previous(values, self.values) != values
        return runs.sums(steps, self.ticks)
