"""Weights in inverse proportion to the mean squared errors."""

from typing import NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.forecasts import require_experts, target_of


@attrs.frozen
class InverseMSE(olframe.Learner):
    """Weighs each expert by 1/MSE, over all the rows in which it was awake, whatever the loss.

    An expert with no such row yet is given the others' pooled MSE. Bates & Granger (1969).
    """

    is_baseline = True

    def check(self, game: olframe.Game) -> None:
        require_experts(game)

    def initial_state(self, game: olframe.Game) -> "SquaredErrors":
        squares, rows, scratch = np.zeros((3, game.dim))
        return SquaredErrors(squares, rows, game.loss.binary, scratch)


@olframe.compiled
class SquaredErrors(NamedTuple):
    squares: Array
    rows: Array
    binary: bool
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        self.weigh(row, self.scratch)
        return row.dot(self.scratch)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        label = target_of(feedback, self.binary)
        for k in range(len(self.rows)):
            weight = feedback.weight * row.presence(k)
            self.squares[k] += weight * (row.values[k] - label) ** 2
            self.rows[k] += weight
        return False

    def iterate(self, out: Array) -> None:
        self.weigh(olframe.DenseRow(out, out[:0], 1.0), out)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        pooled = olframe.total(self.squares) / (olframe.total(self.rows) + 1e-300)
        for k in range(len(out)):
            known = self.rows[k] > 0 and pooled > 0
            out[k] = 1 / (self.squares[k] / self.rows[k] / pooled + 1e-100) if known else 1.0
        olframe.share_among_awake(row, out)
