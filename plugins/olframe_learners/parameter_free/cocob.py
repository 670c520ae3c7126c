"""Continuous coin betting."""

import math
from typing import NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parameter_free.constrained import Unconstrained
from olframe_learners.parameter_free.limits import MOST_STAKE


@attrs.frozen
class COCOB(Unconstrained):
    """Coin betting on each coordinate, which adapts to sparse gradients: COCOB-Backprop.

    For a coordinate let L be its largest |g|, A = Σ|g|, G = Σg, and Reward ← max(Reward − g·θ, 0).
    It plays θ = −G/max(A + L, α·L) · (1 + Reward/L). The loss's scale does not matter, but the
    features' does. That default form has no proven rate. The form with `bound` has one, while no
    gradient's entry exceeds it. A round costs O(non-zeros) on R^d; on a bounded domain it plays
    through `constrained`. Orabona & Tommasi (2017).
    """

    alpha: float | None = olframe.positive(None)
    """α, by default 100. The first steps are of size 1/α."""
    bound: float | None = olframe.positive(None)
    """L at the start, for our reading of the original COCOB: θ = tanh(−G/(A + 2L))·(1 + Reward/L),
    where Reward may be negative."""

    def __attrs_post_init__(self) -> None:
        if self.alpha and self.bound:
            raise olframe.InputError("alpha belongs to COCOB-Backprop, which takes no bound")

    def free_state(self, game: olframe.Game) -> "Bettors":
        game.require_memory(5 * game.dim)
        alpha, bound = float(self.alpha or 100), float(self.bound or 0)
        return Bettors(alpha, bound, *np.zeros((5, game.dim)))


@olframe.compiled
class Bettors(NamedTuple):
    alpha: float
    bound: float
    theta: Array
    largest: Array
    gradient_sum: Array
    absolute_sum: Array
    reward: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        return row.dot(self.theta)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        slope, original = feedback.slope(), self.bound > 0
        least_bound, least_reward = max(self.bound, 1e-300), -math.inf if original else 0.0
        for k in range(len(row.values)):
            j, gradient = row.column(k), slope * row.values[k]
            self.largest[j] = max(self.largest[j], abs(gradient), least_bound)
            self.gradient_sum[j] += gradient
            self.absolute_sum[j] += abs(gradient)
        for k in range(len(row.values)):
            j, gradient = row.column(k), slope * row.values[k]
            self.reward[j] = max(self.reward[j] - gradient * self.theta[j], least_reward)
            self.theta[j] = min(1 + self.reward[j] / self.largest[j], MOST_STAKE)
        if original:
            for k in range(len(row.values)):
                j = row.column(k)
                steps = self.absolute_sum[j] + 2 * self.largest[j]
                self.theta[j] *= math.tanh(-self.gradient_sum[j] / steps)
        else:
            for k in range(len(row.values)):
                j = row.column(k)
                steps = max(self.absolute_sum[j] + self.largest[j], self.alpha * self.largest[j])
                self.theta[j] *= -self.gradient_sum[j] / steps
        return False

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.theta, 1.0)
