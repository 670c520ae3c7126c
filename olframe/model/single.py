"""One row at a time, through the same loop as whole batches."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from olframe.data.schema import Schema
from olframe.engine.loop import LEARN, PLAY, PREDICT, SCORE
from olframe.engine.player import Pass, Player
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch, SparseMatrix

# The steps of a single row's schedule.
FORECAST, FORECAST_AND_LEARN, LEARN_LATE = range(3)


def is_narrow(width: int, entries: int) -> bool:
    """Whether a row is quicker to play dense than sparse."""
    return width <= max(64, 4 * entries)


class RowPass(Pass):
    """A pass over one row, whose arrays are written in place: no call binds or allocates."""

    def __init__(self, player: Player, size: int, sparse: bool) -> None:
        """`size` is the row's width, or the most non-zeros that it can hold if it is sparse."""
        x: SparseMatrix | Array = np.zeros((1, size))
        if sparse:
            x = SparseMatrix(np.zeros(size), np.zeros(size, np.int32), np.array([0, size]), (1, 0))
        schedule = np.array([PREDICT, PLAY, SCORE | LEARN])
        labels, weights = np.zeros(1), np.ones(1)
        super().__init__(player, Batch(x, labels, weights), schedule)
        self.values: Array = self.batch.x.data if sparse else self.batch.x[0]
        # A memoryview takes and gives a number in half the time that its array does.
        self.labels: Any = labels.data
        self.forecasts: Any = self.predictions.data
        self.weights = weights
        self.bytes, self.pack = self.values.data.cast("B"), struct.Struct(f"{size}d").pack

    @contextmanager
    def following(self, blanks: int) -> Iterator[None]:
        """Meanwhile, the row lies after this many without a label."""
        tally = self.player.tally
        before, tally.blanks = tally.blanks, blanks
        try:
            yield
        finally:
            tally.blanks = before

    def copied(self, width: int) -> Batch:
        """The row with its label and weight, to keep."""
        x = self.batch.x
        if self.batch.sparse:
            used = x.rows(0, 1)
            x = SparseMatrix(used.data.copy(), used.indices.copy(), used.indptr, (1, width))
        return Batch(x if self.batch.sparse else x.copy(), *np.array([self.labels, self.weights]))


class RowPasses:
    """A model's dense pass and its sparse one, and the short way for rows like the last."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._features, self._experts = schema, schema.features, schema.experts
        self._dense: Any = None
        self._sparse: RowPass | None = None
        self._shape: tuple[int] | None = None
        self._keys: tuple[str, ...] | None = None
        self._width = -1

    def like_the_last(self, x: Any, learning: bool) -> Any:
        """The dense pass with the row in it, if it is all the model's numbers in their order."""
        if self._width != self._features.width:
            return None
        row = self._dense
        if type(x) is np.ndarray:
            if x.shape == self._shape and x.dtype.kind == "f":
                row.values[...] = x
                return row
        elif type(x) is dict and tuple(x) == self._keys:
            try:
                row.bytes[:] = row.pack(*x.values())
            except struct.error:
                return None
            if learning and not self._experts:
                census = self._schema.keys
                if census.trials or len(census.varied) < self._width:
                    census.count_row(x, self._width)
                else:
                    census.rows += 1
                    census.entries += self._width
            return row
        return None

    def holding(self, player: Player, columns: Array, values: Array, width: int) -> RowPass:
        """A pass with these entries in it. Those past `width` are left out."""
        self._width = -1
        if len(columns) and columns.max() >= width:
            columns, values = columns[columns < width], values[columns < width]
        if self._experts or is_narrow(width, len(columns)):
            row = self._dense
            if not row or row.player is not player or len(row.values) != width:
                row = self._dense = RowPass(player, width, sparse=False)
            row.values[:] = math.nan if self._experts else 0.0
            row.values[columns] = values
            return row
        row = self._sparse
        if not row or row.player is not player or len(row.values) < len(columns):
            row = self._sparse = RowPass(player, 2 * len(columns) + 64, sparse=True)
        row.batch.x.indptr[1] = len(columns)
        row.batch.x.indices[: len(columns)], row.values[: len(columns)] = columns, values
        return row

    def expect_alike(self, row: RowPass, keys: tuple[str, ...] | None) -> None:
        """Open the short way, if this pass suits every row. `keys` are a dictionary's."""
        features = self._features
        if row is self._dense and len(row.values) == features.width:
            self._width, self._shape = features.width, (features.width,)
            is_whole = keys and len(keys) == features.width and keys == tuple(features.numbers)
            self._keys = keys if is_whole and not features.undecided else None
