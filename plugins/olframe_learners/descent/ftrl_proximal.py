"""FTRL-Proximal."""

import math
from typing import NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array


@attrs.frozen
class FTRLProximal(olframe.Learner):
    """Follow the regularised leader with a rate for each coordinate, and exact zeros under `l1`.

    With n_j the sum of squared gradients and σ = (√n_j after − √n_j before)/α: z_j += g_j − σ·θ_j,
    then θ_j = −S_λ₁(z_j) / ((β + √n_j)/α + λ₂), where S is the soft threshold. An intercept is not
    penalised. A round costs O(non-zeros) on R^d and on a box, and O(d) on other domains, where it
    projects in the norm of those denominators. It is not scale-free: features should be of order 1.
    McMahan et al. (2013), Algorithm 1.
    """

    alpha: float = olframe.positive(0.1)
    """α, the step size."""
    beta: float = olframe.between(0, math.inf, 1.0)
    """β, which damps a coordinate's first steps."""
    l1: float = olframe.between(0, math.inf, 0.0)
    """λ₁. A coefficient is exactly 0 while |z_j| ≤ λ₁."""
    l2: float = olframe.between(0, math.inf, 0.0)
    """λ₂, for the penalty λ₂·‖θ‖²/2."""

    def check(self, game: olframe.Game) -> None:
        game.require_standard_domain()
        game.require_memory(WIDTH * game.dim)
        if self.l1 and isinstance(game.domain, olframe.Simplex):
            raise olframe.UnsuitableError("l1 has no effect on the simplex")

    def skips_zeros(self, game: olframe.Game) -> bool:
        return game.domain.is_a(olframe.Everywhere, olframe.Box)

    def initial_state(self, game: olframe.Game) -> "Proximal":
        region, table = game.domain.region, np.zeros(WIDTH * game.dim)
        if game.domain.bounded:
            table[THETA::WIDTH] = game.domain.centre(game.dim)
        scratch = np.zeros((2, 0 if region.separable() else game.dim))
        numbers = map(float, (1 / self.alpha, self.beta, self.l1, self.l2))
        return Proximal(table, region, scratch, *numbers)


# A coordinate's θ, z and √n lie side by side, so that a sparse feature costs one cache miss.
THETA, SHIFTED_SUM, ROOT, WIDTH = range(4)


@olframe.compiled
class Proximal(NamedTuple):
    table: Array
    region: olframe.Region
    scratch: Array
    inverse_step: float
    beta: float
    l1: float
    l2: float

    def predict(self, row: olframe.Row, note: Array) -> float:
        return _margin(row, self.table)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        slope, table = feedback.slope(), self.table
        for k in range(len(row.values)):
            j, gradient = row.column(k), slope * row.values[k]
            at = WIDTH * j
            root = math.sqrt(table[at + ROOT] ** 2 + gradient**2)
            sigma = (root - table[at + ROOT]) * self.inverse_step
            table[at + SHIFTED_SUM] += gradient - sigma * table[at + THETA]
            table[at + ROOT] = root
            table[at + THETA] = self.region.clip(self.leader(j), j)
        if not self.region.separable():
            self.project()
        return False

    def iterate(self, out: Array) -> None:
        for j in range(len(out)):
            out[j] = self.table[WIDTH * j + THETA]

    def inherit(self, old: "Proximal") -> "Proximal":
        """On the simplex, the others make room for a new coordinate."""
        grown = olframe.overlay(self, old)
        if not grown.region.separable():
            theta = grown.table[THETA::WIDTH].copy()
            grown.region.project(theta)
            grown.table[THETA::WIDTH] = theta
        return grown

    def stiffness(self, j: int) -> float:
        l2 = self.l2 if j >= self.region.free else 0.0
        root = self.table[WIDTH * j + ROOT]
        return (self.beta + root) * self.inverse_step + l2

    def leader(self, j: int) -> float:
        """The minimiser over all real numbers."""
        l1, stiffness = self.l1 if j >= self.region.free else 0.0, self.stiffness(j)
        pull = olframe.soft_threshold(-self.table[WIDTH * j + SHIFTED_SUM], l1)
        return pull / stiffness if stiffness > 0 else 0.0

    def project(self) -> None:
        theta, norm = self.scratch[0], self.scratch[1]
        for j in range(len(theta)):
            theta[j], norm[j] = self.leader(j), self.stiffness(j)
        self.region.project_in_norm(theta, norm)
        for j in range(len(theta)):
            self.table[WIDTH * j + THETA] = theta[j]


@olframe.kernel(reorder=True)
def _margin(row: olframe.Row, table: Array) -> float:
    result = 0.0
    for k in range(len(row.values)):
        result += row.values[k] * table[WIDTH * row.column(k) + THETA]
    return result
