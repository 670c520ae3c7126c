"""The loss over a sample of rows, as a function of their forecasts."""

from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_features.search.algebra import solve

WILD_LABEL = 10.0
"""A label is left out if it lies this many times further from the median than nearly all others."""
LEAST_CURVATURE = 1e-3
"""Of the usual one. Without it a row that is fitted for sure could be given any forecast."""
KINKED_STEPS = 8
"""A loss with straight parts has no true Hessian, and takes this many times the steps."""
SHORTER = 0.7
STALE = 0.25
"""A Hessian serves until the rows' curvatures have changed by this share."""


class LocalQuadratic(NamedTuple):
    """Near some forecasts, the objective is wᵀ·gram·w/2 − targetᵀ·w."""

    gram: Array
    target: Array
    curvatures: Array

    def among(self, terms: list[int]) -> "LocalQuadratic":
        return LocalQuadratic(self.gram[np.ix_(terms, terms)], self.target[terms], self.curvatures)


class Objective:
    """Weights are scaled to a mean of 1, and `mean_weight` undoes that."""

    def __init__(self, loss: olframe.Loss, outcomes: Array) -> None:
        self.loss = loss
        labels, weights, self.offsets = outcomes.T.copy()
        self.mean_weight = weights.mean()
        self.labels, self.weights = labels, weights / self.mean_weight
        if not loss.binary:
            middle = np.median(labels)
            distances = np.abs(labels - middle)
            reach = np.sort(distances)[max(len(labels) - 2 - len(labels) // 500, 0)]
            wild = (distances > WILD_LABEL * reach) & (reach > 0)
            self.labels[wild], self.weights[wild] = middle, 0.0
        self.anchor = self.hold = np.zeros(len(labels))
        self.level = self._best_level()
        self.least_curvature = self.unit = 0.0

    def _best_level(self) -> float:
        """A constant forecast to start from, whatever the scale that the loss takes."""
        mean = self.weights @ self.labels / len(self.labels)
        odds = (1 + mean) / (1 - mean) if self.loss.binary else mean
        levels = np.array([0.0, mean, np.median(self.labels), np.log(odds)])
        levels = levels[np.isfinite(levels)]
        totals = self.losses(levels[:, None] + 0 * self.labels).sum(axis=1)
        return float(levels[np.nan_to_num(totals, nan=np.inf).argmin()])

    def calibrate(self, forecasts: Array) -> None:
        """Set the usual curvature. A loss with straight parts gets that of its secants."""
        at = forecasts + self.offsets
        curvatures = self.loss.curvature(at, self.labels) + 0 * at
        if self.loss.binary:
            self.unit = float(self.loss.curvature(0.0, 1.0)) or 1.0
            is_straight = not self.loss.curvature(3.0, -1.0)
            self.least_curvature = self.unit * (0.5 if is_straight else LEAST_CURVATURE)
        elif curvatures.min() > 0:
            self.unit = self.weights @ curvatures / len(at)
            self.least_curvature = LEAST_CURVATURE * self.unit
        else:
            slopes = self.weights @ np.abs(self.loss.slope(at, self.labels))
            self.unit = self.least_curvature = slopes / (self.weights @ np.abs(at - self.labels))

    def remember(self, forecasts: Array, times: float) -> None:
        """Let the rows that are no longer kept, `times` as many as these, hold these forecasts."""
        self.anchor, self.hold = forecasts, times * self.parabolas(forecasts)[1]

    def losses(self, forecasts: Array) -> Array:
        return self.weights * self.loss.value(forecasts + self.offsets, self.labels)

    def total(self, forecasts: Array) -> float:
        total = self.losses(forecasts).sum() + self.hold @ (forecasts - self.anchor) ** 2 / 2
        return total if np.isfinite(total) else np.inf

    def parabolas(self, forecasts: Array, held: bool = True) -> tuple[Array, Array]:
        """Each row's pull, which is its downward slope, and its curvature."""
        at, hold = forecasts + self.offsets, self.hold * held
        pulls = hold * (self.anchor - forecasts) - self.weights * self.loss.slope(at, self.labels)
        curvatures = np.maximum(self.loss.curvature(at, self.labels), self.least_curvature)
        return pulls, self.weights * curvatures + hold

    def noise(self, forecasts: Array, rows: slice = slice(None)) -> float:
        """What the loss must be divided by to be a log-likelihood."""
        if self.loss.binary:
            return 1.0
        pulls, curvatures = (it[rows] for it in self.parabolas(forecasts, held=False))
        return pulls @ pulls / curvatures.sum() + 1e-300

    def quadratic(self, design: Array, forecasts: Array) -> LocalQuadratic:
        pulls, curvatures = self.parabolas(forecasts)
        is_even = curvatures.min() == curvatures.max()
        scaled = design if is_even else design * np.sqrt(curvatures)
        gram = scaled @ scaled.T * (curvatures[0] if is_even else 1.0)
        return LocalQuadratic(gram, design @ (curvatures * forecasts + pulls), curvatures)

    def minimise(
        self, design: Array, penalties: Array, near: LocalQuadratic, steps: int
    ) -> tuple[Array, LocalQuadratic]:
        """Damped Newton steps from a quadratic. Return the weights and the last quadratic."""

        def penalised(weights: Array, forecasts: Array) -> float:
            return self.total(forecasts) + penalties[weights != 0] @ weights[weights != 0] ** 2 / 2

        weights = np.zeros(len(design))
        weights[0] = self.level * design[0, 0]
        least = penalised(weights, forecasts := weights @ design)
        steps *= KINKED_STEPS if self.least_curvature > 2 * LEAST_CURVATURE * self.unit else 1
        for left in reversed(range(1 if self.loss.quadratic else steps)):
            step = solve(near.gram, penalties, near.target) - weights
            move = step @ design
            value = penalised(weights + step, forecasts + move)
            for _ in range(20):
                shorter = penalised(weights + SHORTER * step, forecasts + SHORTER * move)
                if shorter >= value and value <= least:
                    break
                step, move, value = SHORTER * step, SHORTER * move, shorter
            if value <= least:
                weights, forecasts, least = weights + step, forecasts + move, value
            if left:
                pulls, curvatures = self.parabolas(forecasts)
                if np.abs(curvatures - near.curvatures).sum() > STALE * curvatures.sum():
                    near = self.quadratic(design, forecasts)
                else:
                    near = near._replace(target=near.gram @ weights + design @ pulls)
        return weights, near
