"""A ridge fit to a batch of rows under a smooth loss, with the penalty that is likeliest."""

from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts import constants as c

CENTRE, SQUARES, DISTANCES, PULL, THETA = range(5)
"""A `Summary` has these for the intercept, and then for each feature."""
ROWS, WEIGHT, CURVATURE, SQUARED_SLOPES, PENALTY = range(5)


class Rows(NamedTuple):
    design: Array
    """Column 0 is the intercept's."""
    labels: Array
    weights: Array
    offsets: Array
    loss: olframe.Loss

    def after(self, start: int) -> "Rows":
        design, labels, weights, offsets, loss = self
        return Rows(design[start:], labels[start:], weights[start:], offsets[start:], loss)

    def loss_at(self, predictions: Array) -> float:
        return float(self.weights @ self.loss.value(predictions + self.offsets, self.labels))

    def expanded(self, predictions: Array) -> tuple[Array, Array]:
        """Each row's slope and curvature."""
        at = predictions + self.offsets, self.labels
        return self.weights * self.loss.slope(*at), self.weights * self.loss.curvature(*at)


class Summary(NamedTuple):
    """The fit so far, and the rows that were let go. Their loss is ½θᵀ·gram·θ − pull·θ."""

    table: Array
    gram: Array
    totals: Array

    def widened(self, size: int) -> "Summary":
        more = size - len(self.gram)
        if not more:
            return self
        table, gram = np.pad(self.table, ((0, 0), (0, more))), np.pad(self.gram, (0, more))
        return self._replace(table=table, gram=gram)

    def recentre(self, centres: Array) -> None:
        """Keep the same fit about other centres. No row may have been let go."""
        self.table[THETA, 0] += self.table[THETA, 1:] @ (centres - self.table[CENTRE, 1:])
        self.table[CENTRE, 1:] = centres


def summary() -> Summary:
    return Summary(np.zeros((THETA + 1, 1)), np.zeros((1, 1)), np.zeros(PENALTY + 1))


def fit(rows: Rows, past: Summary, letting_go: bool) -> None:
    """Bring `past` up to date by Newton's method, with a step of MacKay's on the penalty in each.

    The design is centred. A coefficient's prior follows its feature's scale, Σd²/Σ|d| over the
    deviations d, and the intercept's is all but flat.
    """
    design, table, loss = rows.design, past.table, rows.loss
    squares = table[SQUARES] + np.einsum("ij,ij->j", design, design)
    distances = table[DISTANCES] + np.abs(design).sum(axis=0)
    scales = squares / (distances + 1e-300)
    # A constant's deviations are rounding errors, which must not be fitted.
    varied = scales > 1e-12 * np.abs(table[CENTRE]) + 1e-100
    units = varied / np.where(varied, scales, 1.0)
    theta, penalty = table[THETA] * varied, past.totals[PENALTY]
    predictions = design @ theta
    # Far from the rows that it has seen, the last fit may be worse than none.
    if not (past.totals[ROWS] or rows.loss_at(predictions) < 2 * rows.loss_at(0 * predictions)):
        theta, predictions = 0 * theta, 0 * predictions
    (slopes, curvatures), gram = rows.expanded(predictions), None
    for _ in range(c.RIDGE_STEPS):
        if gram is None or not loss.quadratic:
            rooted = design if np.ptp(curvatures) == 0 else np.sqrt(curvatures)[:, None] * design
            gram = past.gram + rooted.T @ rooted * (curvatures[0] if rooted is design else 1.0)
        pull = table[PULL] + (curvatures * predictions - slopes) @ design
        own = len(design), rows.weights.sum(), curvatures.sum()
        sums = past.totals[:SQUARED_SLOPES] + own
        # The penalty is measured in rows. A logit's row may have no curvature left to measure by.
        one_row = sums[WEIGHT] / 4 / sums[ROWS] if loss.binary else sums[CURVATURE] / sums[ROWS]
        least = c.LEAST_LOGIT_PENALTY if loss.binary else c.LEAST_PENALTY
        penalty = np.clip(penalty or varied.sum(), least, c.MOST_PENALTY * sums[ROWS])
        penalties = np.full(len(theta), penalty * one_row)
        penalties[0] = least * one_row
        inverse = np.linalg.inv(gram * np.outer(units, units) + np.diag(penalties))
        step = units * (inverse @ (units * pull)) - theta
        move, priors = design @ step, penalties * scales**2
        length = 1.0
        if not loss.quadratic:
            slope = step @ (past.gram @ theta - table[PULL] + priors * theta)
            bend = step @ (past.gram @ step + priors * step)
            length = _step_length(rows, predictions, move, slope, bend)
        theta, predictions = theta + length * step, predictions + length * move
        slopes, curvatures = rows.expanded(predictions)

        freedom = max(np.sum(1 - penalties[1:] * inverse.diagonal()[1:]), 0.0)
        squared_slopes = past.totals[SQUARED_SLOPES] + np.sum(slopes**2 / rows.weights)
        noise = sums[WEIGHT] / sums[ROWS]
        if not loss.binary:
            noise *= squared_slopes / sums[CURVATURE] / max(1 - (freedom + 1) / sums[ROWS], 0.01)
        change = noise * freedom / (priors[1:] @ theta[1:] ** 2 + 1e-300)
        change *= c.LOGIT_BOLDNESS if loss.binary else 1.0
        penalty *= np.clip(change**c.OVERSHOOT, 1 / c.PENALTY_LEAP, c.PENALTY_LEAP)
        settled = loss.quadratic or step @ gram @ step < noise * (1 + freedom) / 2
        if settled and 1 / c.SETTLED_PENALTY < change < c.SETTLED_PENALTY:
            break
    table[THETA], past.totals[PENALTY] = theta, penalty
    if letting_go:
        table[SQUARES], table[DISTANCES], table[PULL], past.gram[:] = squares, distances, pull, gram
        past.totals[:PENALTY] = *sums, squared_slopes


def _step_length(rows: Rows, predictions: Array, move: Array, slope: float, bend: float) -> float:
    """`slope` and `bend` are those of the penalty and of the rows let go, along the step."""
    before = rows.loss_at(predictions)
    for length in 0.5 ** np.arange(40):
        if (
            rows.loss_at(predictions + length * move) + length * (slope + length * bend / 2)
            <= before
        ):
            return length
    return 0.0
