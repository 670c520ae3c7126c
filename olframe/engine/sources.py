"""How each kind of game puts a round before the learner.

`fetch(t, ahead, learner, played)` gives round t's row and a verdict on it. If `played` is not
empty, it also writes there the point that the learner plays.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from olframe.geometry.vectors import Array, assign, fill, largest_magnitude, total, zeros
from olframe.jit import Routine, callback, compiled, kernel, prefetch
from olframe.protocol.batch import Batch
from olframe.protocol.game import Game
from olframe.protocol.rows import DenseRow, SparseRow, full_row

LIMIT = 1e50
"""The largest magnitude of a feature or a label. A squared gradient is then still finite."""

FINE, NOBODY_AWAKE, NEW_COLUMN, BAD_ROW = range(4)


@kernel
def _copy_if_ordinary(out: Array, values: Array, ones: int) -> bool:
    """With 1 in place of the first `ones` values."""
    ordinary = True
    for k in range(len(values)):
        value = values[k]
        out[k] = value = 1.0 if k < ones else value
        ordinary &= abs(value) <= LIMIT
    return ordinary


@kernel
def _fetch_ahead(row: Array) -> None:
    """Ask for the memory of a later row. Between two copies, the processor loses the thread."""
    for k in range(0, min(len(row), 1024), 64 // row.itemsize):
        prefetch(row, k + len(row) + 384)


@compiled
class DenseSource(NamedTuple):
    """`x` holds rows of `width` numbers, end to end."""

    x: Array
    width: int
    values: Array
    awake: Array
    first: int

    def fetch(self, t: int, ahead: float, learner: Any, played: Array) -> tuple[DenseRow, int]:
        if len(played):
            learner.iterate(played)
        return self.read(t, ahead)

    def read(self, t: int, ahead: float) -> tuple[DenseRow, int]:
        # The copy starts at the intercept, so that its wide stores line up with the learner's
        # loads. Otherwise those would wait for the whole of the last round to finish.
        start = max(t * self.width, 0)
        early = max(min(self.first, start), 0)
        given = self.x[start - early : start + self.width]
        ordinary = _copy_if_ordinary(self.values[self.first - early :], given, early)
        _fetch_ahead(given)
        if ordinary:
            return DenseRow(self.values, self.awake[:0], ahead), FINE
        for k in range(len(self.values)):
            missing = math.isnan(self.values[k])
            self.awake[k] = 0.0 if missing else 1.0
            self.values[k] = 0.0 if missing else self.values[k]
        verdict = FINE if largest_magnitude(self.values) <= LIMIT else BAD_ROW
        return DenseRow(self.values, self.awake, ahead), verdict


@compiled
class SparseSource(NamedTuple):
    data: Array
    indices: Array
    indptr: Array
    values: Array
    columns: Array
    awake: Array
    first: int
    known: int

    def fetch(self, t: int, ahead: float, learner: Any, played: Array) -> tuple[SparseRow, int]:
        if len(played):
            learner.iterate(played)
        start, stop = max(self.indptr[t], 0), max(self.indptr[t + 1], 0)
        data, indices, columns = self.data[start:stop], self.indices[start:stop], self.columns
        _fetch_ahead(data)
        _fetch_ahead(indices)
        ordinary = _copy_if_ordinary(self.values[self.first :], data, 0)
        shifted, known = columns[self.first :], np.uint32(self.known)
        for k in range(len(indices)):
            shifted[k] = indices[k] + self.first
            ordinary &= indices[k] < known
        count, verdict, complete = self.first + len(data), FINE, True
        if not ordinary:
            count = self.first
            for k in range(len(data)):
                if abs(data[k]) > LIMIT:
                    verdict = BAD_ROW
                elif indices[k] >= known:
                    verdict = max(verdict, NEW_COLUMN)
                else:
                    missing = math.isnan(data[k])
                    self.values[count] = 0.0 if missing else data[k]
                    self.awake[count] = 0.0 if missing else 1.0
                    columns[count] = indices[k] + self.first
                    complete &= not missing
                    count += 1
        awake = self.awake[: 0 if complete else count]
        upcoming = self.indices[stop : self.indptr[min(t + 2, len(self.indptr) - 1)]]
        row = SparseRow(self.values[:count], columns[:count], awake, upcoming, self.first, ahead)
        return row, verdict


@compiled
class ExpertSource(NamedTuple):
    features: DenseSource
    levels: Array
    low: float
    high: float

    def fetch(self, t: int, ahead: float, learner: Any, played: Array) -> tuple[DenseRow, int]:
        row, verdict = self.features.read(t, ahead)
        if len(self.levels):
            for k in range(len(row.values)):
                level = self.levels[t, k]
                verdict = verdict if 0 <= level <= 1 or row.presence(k) == 0 else BAD_ROW
                self.features.awake[k] = level if row.presence(k) > 0 else 0.0
            row = DenseRow(row.values, self.features.awake, ahead)
        if self.low > -math.inf or self.high < math.inf:
            for k in range(len(row.values)):
                if row.presence(k) > 0 and not self.low <= row.values[k] <= self.high:
                    verdict = BAD_ROW
        if verdict == FINE and not row.complete() and total(row.awake) == 0:
            verdict = NOBODY_AWAKE
        if len(played) and verdict == FINE:
            learner.weigh(row, played)
        elif len(played):
            fill(played, 0.0)
        return row, verdict


@compiled
class BudgetSource(NamedTuple):
    """Shows only the features that the learner asks for, and no more than the budget."""

    features: DenseSource
    mask: Array
    budget: int

    def fetch(self, t: int, ahead: float, learner: Any, played: Array) -> tuple[DenseRow, int]:
        # The last round may have hidden the intercept's constant, which no row writes again.
        fill(self.features.values[: self.features.first], 1.0)
        row, verdict = self.features.fetch(t, ahead, learner, played)
        fill(self.mask, 0.0)
        learner.attend(self.mask)
        left = self.budget
        for k in range(len(self.mask)):
            shown = self.mask[k] > 0 and left > 0
            left -= shown
            self.mask[k] = row.presence(k) if shown else 0.0
            row.values[k] *= self.mask[k]
        return DenseRow(row.values, self.mask, ahead), verdict


@compiled
class OpponentSource(NamedTuple):
    opponent: Any
    draws: Array
    losses: Array
    theta: Array
    gradient: Array

    def fetch(self, t: int, ahead: float, learner: Any, played: Array) -> tuple[DenseRow, int]:
        learner.iterate(self.theta)
        if len(played):
            assign(played, self.theta, 1.0)
        self.losses[t] = self.opponent.reveal(self.theta, self.draws[t], self.gradient)
        ordinary = largest_magnitude(self.gradient) <= LIMIT and math.isfinite(self.losses[t])
        return full_row(self.gradient), FINE if ordinary else BAD_ROW


@compiled
class _PlainOpponent(NamedTuple):
    """Calls back into Python, which reads and writes the arrays of `OpponentSource` itself."""

    routine: Routine
    draw: Array

    def reveal(self, theta: Array, draw: Array, gradient: Array) -> float:
        assign(self.draw, draw, 1.0)
        return self.routine.call(0, 0.0, 0.0)


def source_for(game: Game, batch: Batch, opponent: Any) -> Any:
    x, first = batch.x, int(game.intercept)
    if game.reacting:
        theta, gradient = np.zeros(game.dim), np.zeros(game.dim)
        if not isinstance(opponent, tuple):
            draw, reveal = np.zeros(x.shape[1]), opponent.reveal
            opponent = _PlainOpponent(callback(lambda *_: reveal(theta, draw, gradient)), draw)
        return OpponentSource(opponent, x, np.zeros(len(batch)), theta, gradient)
    if batch.sparse:
        # Room for any row, whatever `indptr` comes to hold. Pages never written cost nothing.
        values, columns = np.empty(first + len(x.data)), np.empty(first + len(x.data), np.uint32)
        awake = np.empty(len(values))
        values[:first], columns[:first], awake[:first] = 1.0, 0, 1.0
        indices = x.indices.view(np.uint32)
        return SparseSource(
            x.data, indices, x.indptr, values, columns, awake, first, game.dim - first
        )
    values = zeros(game.dim)
    values[:first] = 1.0
    features = DenseSource(x.reshape(-1), x.shape[1], values, np.ones(game.dim), first)
    if game.experts:
        levels = np.empty((0, 0)) if batch.awake is None else batch.awake
        return ExpertSource(features, levels, *map(float, game.loss.span))
    return (
        features if game.budget is None else BudgetSource(features, np.zeros(game.dim), game.budget)
    )
