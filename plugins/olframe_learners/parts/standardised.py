"""A learner of the unit ball, on features of any scale and with no radius given."""

import math
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.newton import ScalarNewton, scalar_newton


@olframe.compiled
class Standardised(NamedTuple):
    """Shows the learner each feature in running standard deviations, times a learned radius.

    The radius is in units of the label's spread. It follows the loss's slope along the prediction,
    so it grows while the learner presses on its ball. Features are centred only if there is an
    intercept, and are held within √t deviations, as if each had counted towards its own scale.
    """

    inner: Any
    mean: Array
    squares: Array
    units: Array
    radius: ScalarNewton
    seen: Any
    first: int
    binary: bool
    scratch: Array
    scratch_point: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        return self.inner.predict(self.shown(row), note)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, shown = self.seen, self.shown(row)
        self.inner.iterate(self.scratch_point)
        explained = feedback.prediction - self.first * self.scratch_point[0]
        paused = self.inner.update(shown, feedback)
        step = self.radius.step(feedback, explained, self.label_spread() ** 2)
        seen.log_radius = min(max(seen.log_radius + min(max(step, -0.1), 0.1), 0.0), 10.0)
        self.observe(row.dense(self.scratch), feedback.label)
        return paused

    def iterate(self, out: Array) -> None:
        self.inner.iterate(out)
        for j in range(self.first, len(out)):
            out[j] *= self.units[j]
        if self.first:
            out[0] -= olframe.dot(out, self.mean)

    def shown(self, row: olframe.Row) -> olframe.DenseRow:
        raw, out = row.dense(self.scratch_point), self.scratch
        bound = math.sqrt(self.seen.rounds) * math.exp(self.seen.log_radius) * self.label_spread()
        for j in range(len(out)):
            out[j] = min(max((raw.values[j] - self.mean[j]) * self.units[j], -bound), bound)
        out[0] = 1.0 if self.first else out[0]
        return olframe.full_row(out)

    def label_spread(self) -> float:
        return 1.0 if self.binary else math.sqrt(self.seen.squares / max(self.seen.rounds, 1))

    def observe(self, row: olframe.DenseRow, label: float) -> None:
        seen = self.seen
        seen.rounds += 1
        share = self.first / seen.rounds
        seen.squares += (1 - share) * (label - seen.mean) ** 2
        seen.mean += share * (label - seen.mean)
        reach = math.sqrt(seen.rounds) * math.exp(seen.log_radius) * self.label_spread()
        for j in range(self.first, len(self.mean)):
            deviation = row.values[j] - self.mean[j]
            self.squares[j] += (1 - share) * deviation**2
            self.mean[j] += share * deviation
            self.units[j] = reach / math.sqrt(self.squares[j]) if self.squares[j] > 1e-200 else 0.0


def standardised(inner: Any, game: olframe.Game) -> Standardised:
    mean, squares, units, scratch, scratch_point = np.zeros((5, game.dim))
    seen = olframe.scalars(rounds=0, mean=0.0, squares=0.0, log_radius=0.0)
    first, binary = int(game.intercept), game.loss.binary
    return Standardised(
        inner, mean, squares, units, scalar_newton(), seen, first, binary, scratch, scratch_point
    )
