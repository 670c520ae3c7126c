"""Where the coordinate-wise learner keeps each coordinate's numbers."""

import math
from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array

BLOCK = 32
"""A block has one number of this many coordinates, then the next, so that its loops vectorise."""
STORED = "centre", "offset", "gradient_sum", "largest", "curvature", "sharpness", "mass"
NUMBERS = len(STORED) + 1
CENTRE, OFFSET, GRADIENT_SUM, LARGEST, CURVATURE, SHARPNESS, MASS, SPARE = range(
    0, NUMBERS * BLOCK, BLOCK
)
"""Where each number begins in a block. The last is for work within a round."""
MOST_IN_BLOCKS = 2**14
"""More coordinates outgrow the cache. Each then has one line of it, which suits sparse rows."""


@olframe.compiled
class Coordinates(NamedTuple):
    """Each row of `table` holds a block of coordinates, or else one."""

    table: Array
    in_blocks: bool
    dim: int

    def get(self, number: int, j: int) -> float:
        if self.in_blocks:
            return self.table[j // BLOCK, number + j % BLOCK]
        return self.table[j, number // BLOCK]

    def put(self, number: int, j: int, value: float) -> None:
        if self.in_blocks:
            self.table[j // BLOCK, number + j % BLOCK] = value
        else:
            self.table[j, number // BLOCK] = value

    def line_up_with(self, row: olframe.Row) -> bool:
        """Whether a row's entries are the blocks' coordinates in their order, as if it is dense."""
        for k in range(len(row.values)):
            if row.column(k) != k:
                return False
        return self.in_blocks

    def copy_to(self, block: Array, k: int, j: int) -> None:
        """Make coordinate j the k-th of another block."""
        for number in range(0, SPARE, BLOCK):
            block[number + k] = self.get(number, j)

    def copy_from(self, block: Array, k: int, j: int) -> None:
        for number in range(0, SPARE, BLOCK):
            self.put(number, j, block[number + k])

    def export(self) -> Array:
        """A record for each coordinate, whatever the layout."""
        records = np.zeros(self.dim, [(name, float) for name in STORED])
        for number, name in enumerate(STORED):
            records[name] = self._by_number()[:, number].ravel()[: self.dim]
        return records

    def restore(self, records: Array) -> "Coordinates":
        if records.shape != (self.dim,):
            raise ValueError(f"there are {len(records):,} coordinates, and not {self.dim:,}")
        padding = self.table.size // NUMBERS - self.dim
        for number, name in enumerate(STORED):
            padded = np.pad(records[name], (0, padding))
            self._by_number()[:, number] = padded.reshape(len(self.table), -1)
        return self

    def inherit(self, old: "Coordinates") -> "Coordinates":
        records = self.export()
        records[: old.dim] = old.export()
        return self.restore(records)

    def _by_number(self) -> Array:
        return self.table.reshape(len(self.table), NUMBERS, -1)


def coordinates(game: olframe.Game) -> Coordinates:
    """At the domain's centre. Where a constraint couples them, they are always in blocks."""
    in_blocks = game.dim <= MOST_IN_BLOCKS or not game.domain.region.separable()
    together = BLOCK if in_blocks else 1
    table = olframe.zeros(math.ceil(game.dim / together), NUMBERS * together)
    fresh = Coordinates(table, in_blocks, game.dim)
    if game.domain.bounded:
        records = fresh.export()
        records["centre"] = game.domain.centre(game.dim)
        fresh.restore(records)
    return fresh
