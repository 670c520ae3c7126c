"""Diagonal AdaGrad."""

import math
from typing import NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array


@attrs.frozen
class AdaGrad(olframe.Learner):
    """Gradient descent with a rate for each coordinate: θ_j ← θ_j − step·g_j / √Σ_s g_{s,j}².

    It then projects in the norm that those rates define. A round costs O(non-zeros) on R^d and on
    a box. Duchi, Hazan & Singer (2011).
    """

    step: float | None = olframe.positive(None)
    """By default a coordinate's range over √2, or 0.1 on R^d."""

    def check(self, game: olframe.Game) -> None:
        game.require_standard_domain()

    def skips_zeros(self, game: olframe.Game) -> bool:
        return game.domain.is_a(olframe.Everywhere, olframe.Box)

    def initial_state(self, game: olframe.Game) -> "AdaGradState":
        region = game.domain.region
        step = self.step or ((region.high - region.low) / 2**0.5 if game.domain.bounded else 0.1)
        scratch = np.zeros(0 if region.separable() else game.dim)
        theta = game.domain.centre(game.dim)
        return AdaGradState(theta, olframe.zeros(game.dim), float(step), region, scratch)


@olframe.compiled
class AdaGradState(NamedTuple):
    theta: Array
    squared_gradient: Array
    step: float
    region: olframe.Region
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        return row.dot(self.theta)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        slope = feedback.slope()
        row.foresee(self.squared_gradient)
        # Whole vectors of 8, the last one masked: a lone root costs as much as eight together.
        for k in range((len(row.values) + 7) // 8 * 8):
            if k >= len(row.values):
                continue
            j, gradient = row.column(k), slope * row.values[k]
            self.squared_gradient[j] += gradient**2
            squares = self.squared_gradient[j] + 1e-300
            # 1/√c is taken as √c/c: the root and the quotient are then worked out together.
            self.theta[j] -= self.step * gradient / squares * math.sqrt(squares)
        if not self.region.separable():
            for j in range(len(self.theta)):
                self.scratch[j] = math.sqrt(self.squared_gradient[j])
            self.region.project_in_norm(self.theta, self.scratch)
        elif self.region.high < math.inf:
            for k in range(len(row.values)):
                j = row.column(k)
                self.theta[j] = self.region.clip(self.theta[j], j)
        return False

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.theta, 1.0)
