"""Wide sparse rows, for a learner whose every round goes through all of its coordinates.

Such a learner is given coordinates only for the features that have occurred, in the order in which
they first did. Everything outside the player still knows each feature by its own index.
"""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from olframe.engine import states
from olframe.engine.pairing import check_pairing, make_state
from olframe.engine.sources import NEW_COLUMN
from olframe.errors import InputError, UnsuitableError
from olframe.geometry.domains import Simplex
from olframe.geometry.vectors import Array, fill
from olframe.jit import compiled, kernel, scalars
from olframe.protocol.batch import Batch
from olframe.protocol.game import Game
from olframe.protocol.learner import Learner
from olframe.protocol.rows import SparseRow
from olframe.registry.specs import describe

NARROW = 2048
"""A game of at most this many coordinates is played as it is."""
WASTE = 8
"""So is a wider one, unless it has this many times more coordinates than can have occurred."""
FIRST_ROOM = 64
"""The learner's dimension before any feature has occurred."""
NUMBERS_A_SECOND = 1e9
"""About how fast a round goes through a large state."""
LONGEST_SECONDS = 60
"""Rows that would take longer, and mostly on features that they lack, are refused."""


def is_scattered(dim: int, occurred: int) -> bool:
    return dim > max(NARROW, WASTE * occurred)


def can_renumber(learner: Learner, game: Game) -> bool:
    """Whether it would help, and leave the same game to play."""
    shows_rows = game.reveals == "function" and game.budget is None and not game.experts
    # A game that bounds its gradients is one for theorems, whose constants depend on its dimension.
    if not shows_rows or game.reacting or game.hints or game.gradient_bound:
        return False
    # A feature that has not occurred has the coefficient 0, which the simplex would not give it.
    domain = game.domain
    if not domain.standard or domain.is_a(Simplex) or not domain.contains(np.zeros(2)):
        return False
    game = game.for_one_class()
    if learner.skips_zeros(game) or not learner.treats_features_alike():
        return False
    try:
        small, large = (make_state(learner, attrs.evolve(game, dim=FIRST_ROOM + k)) for k in (0, 1))
        states.inherit(large, small)
    except InputError:  # It cannot start small and grow.
        return False
    return not hasattr(small, "terms")


@compiled
class Renumbering(NamedTuple):
    """The learner's coordinate k is the game's `coordinates[k]`, for k below `used.count`.

    `table` is the inverse, as a hash table with linear probing. It holds k + 1, or 0 where empty.
    """

    coordinates: Array
    table: Array
    used: Any

    def known(self) -> Array:
        return self.coordinates[: self.used.count]

    def lacking(self, coordinates: Array) -> Array:
        """Those that have no number, in rising order."""
        distinct = np.unique(coordinates).astype(np.int64)
        return distinct[: _keep_lacking(self.coordinates, self.table, distinct)]

    def add(self, coordinates: Array) -> None:
        """There must be room for them."""
        first = int(self.used.count)
        self.used.count += len(coordinates)
        self.known()[first:] = coordinates
        _enter(self.known(), self.table, first)

    def spread(self, points: Array, dim: int) -> Array:
        """The learner's point, or rows of them, in the game's coordinates."""
        out = np.zeros((*points.shape[:-1], dim))
        out[..., self.known()] = points[..., : self.used.count]
        return out


def renumbering(known: Array, room: int) -> Renumbering:
    table = np.zeros(2 << room.bit_length(), np.int64)
    fresh = Renumbering(np.zeros(room, np.int64), table, scalars(count=0))
    fresh.add(known)
    return fresh


@kernel
def _keep_lacking(coordinates: Array, table: Array, asked: Array) -> int:
    count = 0
    for k in range(len(asked)):
        if not table[_cell(coordinates, table, asked[k])]:
            asked[count] = asked[k]
            count += 1
    return count


@kernel
def _enter(coordinates: Array, table: Array, first: int) -> None:
    for k in range(first, len(coordinates)):
        table[_cell(coordinates, table, coordinates[k])] = k + 1


@kernel
def _cell(coordinates: Array, table: Array, coordinate: int) -> int:
    """Where the table holds a coordinate of the game, or else where it would."""
    mask = len(table) - 1
    at = (int(coordinate) * 0x9E3779B1 >> 24) & mask
    while table[at] and coordinates[table[at] - 1] != coordinate:
        at = (at + 1) & mask
    return at


@compiled
class RenumberingSource(NamedTuple):
    """Shows another source's rows in the learner's coordinates. A feature occurs when not 0."""

    source: Any
    numbers: Renumbering
    values: Array
    columns: Array
    awake: Array
    point: Array

    def fetch(self, t: int, ahead: float, learner: Any, played: Array) -> tuple[SparseRow, int]:
        coordinates, table = self.numbers.coordinates, self.numbers.table
        if len(played):
            learner.iterate(self.point)
            fill(played, 0.0)
            for k in range(self.numbers.used.count):
                played[coordinates[k]] = self.point[k]
        row, verdict = self.source.fetch(t, ahead, learner, played[:0])
        count, complete = 0, True
        for k in range(len(row.values)):
            entry = table[_cell(coordinates, table, row.column(k))]
            if entry and (row.values[k] != 0 or row.presence(k) == 0):
                self.values[count], self.columns[count] = row.values[k], entry - 1
                self.awake[count] = row.presence(k)
                complete &= row.presence(k) == 1
                count += 1
            elif row.values[k] != 0:
                verdict = max(verdict, NEW_COLUMN)
        columns, awake = self.columns[:count], self.awake[: 0 if complete else count]
        return SparseRow(self.values[:count], columns, awake, columns[:0], 0, ahead), verdict


def renumbering_source(source: Any, numbers: Renumbering) -> RenumberingSource:
    most, point = len(source.values), np.zeros(len(numbers.coordinates))
    row = np.empty(most), np.empty(most, np.uint32), np.empty(most)
    return RenumberingSource(source, numbers, *row, point)


def require_room_for(learner: Learner, game: Game, batch: Batch) -> None:
    """Refuse now sparse rows that have more features than the learner could grow to."""

    def check(features: int) -> None:
        if (dim := features + game.intercept) > game.dim:
            check_pairing(learner, attrs.evolve(game, dim=dim))

    try:
        check(min(len(batch.x.data), batch.x.shape[1]))
    except UnsuitableError:
        check(_features_learned(batch))


def require_no_waste(learner: Learner, state: Any, game: Game, batch: Batch) -> None:
    """Refuse sparse rows on which a learner would spend long, and mostly on absent features."""
    rows = np.count_nonzero(~np.isnan(batch.y))
    seconds = rows * states.size(state) / NUMBERS_A_SECOND
    if seconds > LONGEST_SECONDS and is_scattered(game.dim, used := _features_learned(batch)):
        raise UnsuitableError(
            f"in each round {describe(learner)} would go through all"
            f" {game.dim - game.intercept:,} features, so {rows:,} rows that use {used:,} of them"
            f" would take about {math.ceil(seconds / 60):,} minutes: drop the unused features, give"
            " a smaller --hash-bits, or choose a learner that skips zeros, such as auto"
        )


def _features_learned(batch: Batch) -> int:
    x = batch.x.take(np.flatnonzero(~np.isnan(batch.y)))
    return len(np.unique(x.indices[np.abs(x.data) > 0]))
