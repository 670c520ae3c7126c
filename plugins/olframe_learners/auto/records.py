"""A few numbers for each feature, laid out to suit the rows."""

from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array, simd


@olframe.compiled
class Entries(NamedTuple):
    """A row's values, with each one's centre and scale, padded with zeros to whole vectors.

    The intercept counts as 0, and a gap is filled.
    """

    row: olframe.Row
    """With these values, unpadded."""
    columns: Array
    """Of a sparse row."""
    values: Array
    centres: Array
    inverse_scales: Array
    """0 for a feature from which nothing should be learned in this round."""
    squared_shrinks: Array
    """Below 1 where a scale has jumped, so that a coefficient learned before is too large."""
    shrunk: bool
    squared_norm: float
    """Of the standardised row."""
    measured: int
    """How many are neither 0 nor gaps."""
    features_seen: int


@olframe.compiled
class Records(NamedTuple):
    """For sparse rows, a feature's fields lie together, in one cache line.

    For dense rows, each tile of `simd.WIDTH` features is transposed, so that a field is a vector.
    """

    cells: Array
    layout: Any
    scratch: Array

    def place(self, j: Any, field: int) -> Any:
        """Where a feature's field is in `cells.flat`. In Python, `j` may be an array."""
        lane = j & (self.layout.tile - 1)
        return (j - lane) * self.cells.shape[1] + field * self.layout.tile + lane

    def get(self, j: Any, field: int) -> Any:
        return self.cells.flat[self.place(j, field)]

    def set(self, j: Any, field: int, value: Any) -> None:
        self.cells.flat[self.place(j, field)] = value

    def arrange(self, dense: bool) -> None:
        """Make ready to `load` and `store` the entries of a dense row, or of a sparse one."""
        if dense != (self.layout.tile > 1):
            _transpose_tiles(self.cells, self.cells.shape[1] if dense else simd.WIDTH, self.scratch)
            self.layout.tile = simd.WIDTH if dense else 1

    def load(self, entries: Entries, k: int, field: int) -> simd.Vector:
        """A field of the entries from `k` on."""
        if entries.row.is_dense():
            return self.tile(k, field)
        return simd.gather(self.cells, entries.columns, k, field)

    def store(self, entries: Entries, k: int, field: int, vector: simd.Vector) -> None:
        if entries.row.is_dense():
            simd.store(self.cells, k * self.cells.shape[1] + field * simd.WIDTH, vector)
        else:
            simd.scatter(self.cells, entries.columns, k, field, vector)

    def lines_up(self, row: olframe.Row) -> bool:
        """Whether `tile` gives the fields for the row's values."""
        return row.is_dense() and self.layout.tile > 1

    def tile(self, k: int, field: int) -> simd.Vector:
        return simd.load(self.cells, k * self.cells.shape[1] + field * simd.WIDTH)

    def dot(self, row: olframe.Row, field: int) -> float:
        if self.lines_up(row):
            sums = simd.full(0.0)
            for k in range(0, len(row.values), simd.WIDTH):
                sums += self.tile(k, field) * simd.load_rest(row.values, k)
            return simd.total(sums)
        result = 0.0
        for k in range(len(row.values)):
            result += self.get(row.column(k), field) * row.values[k]
        return result

    def foresee(self, row: olframe.Row) -> None:
        row.foresee(self.cells)

    def add_to(self, out: Array, field: int, scale: float) -> None:
        """out += scale · field."""
        _add_field(out, self.cells, self.layout.tile, field, scale)

    def table(self) -> Array:
        """With a row for each feature. It is only for reading."""
        tiles = self.cells.reshape(-1, self.cells.shape[1], self.layout.tile)
        return tiles.transpose(0, 2, 1).reshape(self.cells.shape)

    def is_sound(self) -> bool:
        features, fields = self.cells.shape
        are_tiles = features % simd.WIDTH == 0 and fields * simd.WIDTH == len(self.scratch)
        return are_tiles and self.layout.tile in (1, simd.WIDTH)


@olframe.kernel
def _add_field(out: Array, cells: Array, tile: int, field: int, scale: float) -> None:
    for j in range(len(out)):
        lane = j & (tile - 1)
        out[j] += scale * cells.flat[(j - lane) * cells.shape[1] + field * tile + lane]


@olframe.kernel
def _transpose_tiles(cells: Array, width: int, scratch: Array) -> None:
    size = len(scratch)
    for start in range(0, cells.size, size):
        for k in range(size):
            scratch[k] = cells.flat[start + k]
        for k in range(size):
            cells.flat[start + k % width * (size // width) + k // width] = scratch[k]


def records(dim: int, fields: int) -> Records:
    cells, layout = olframe.zeros(olframe.padded(dim), fields), olframe.scalars(tile=1)
    return Records(cells, layout, np.zeros(simd.WIDTH * fields))
