"""Composite objective mirror descent."""

import math
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.intercept import intercept_apart
from olframe_learners.parts.norms import l1_norm
from olframe_learners.parts.roots import falling_root
from olframe_learners.sparse.p_norm import steepest
from olframe_learners.sparse.shrinkage import Penalised, Tuning

MIRRORS: dict[type, str] = {olframe.L1Ball: "p-norm", olframe.L2Ball: "euclidean"}


@attrs.frozen(kw_only=True)
class COMID(Penalised):
    """Mirror descent that linearises the loss but not the ℓ1 penalty.

    θ ← argmin η·⟨g, u⟩ + η·λ·‖u‖₁ + B(u, θ) over the domain, for a Bregman divergence B. On R^d
    that is a step and then a soft threshold at η·λ, both in the mirror's dual space. The penalised
    regret is O(√T). Duchi, Shalev-Shwartz, Singer & Tewari (2010); the p-norm is our reading.

    One gradient's noise outweighs λ, so dense rows leave few exact zeros: `rda` finds more. A round
    costs O(non-zeros) on R^d, and O(d) on other domains or with the p-norm.
    """

    mirror: Literal["diagonal", "euclidean", "p-norm"] | None = None
    """AdaGrad's rate for each coordinate, one rate (FOBOS), or ½‖θ‖_p² with q = 1 + ⌈ln d⌉.

    By default the p-norm on an ℓ1 ball, Euclidean on an ℓ2 ball, and diagonal elsewhere.
    """

    def check(self, game: olframe.Game) -> None:
        super().check(game)
        if self.mirror == "p-norm":
            game.require_domain(olframe.L1Ball, olframe.Everywhere)

    def skips_zeros(self, game: olframe.Game) -> bool:
        return self.mirror != "p-norm" and game.domain.is_a(olframe.Everywhere)

    def initial_state(self, game: olframe.Game) -> Any:
        state: Any
        mirror = self.mirror or MIRRORS.get(type(game.domain), "diagonal")
        if mirror == "p-norm":
            q = 1 + math.ceil(math.log(max(game.dim - game.intercept, 2)))
            theta, dual, scratch = np.zeros((3, game.dim))
            tuning, seen = self.tuning(game, False), olframe.scalars(squared=0.0)
            state = PNormDescent(theta, dual, seen, tuning, q, game.domain.region.high, scratch)
        else:
            state = self.shrinkage(game, mirror == "diagonal" and self.schedule == "adaptive")
        return intercept_apart(state, game.intercept)


@olframe.compiled
class PNormDescent(NamedTuple):
    """`dual` is the gradient of ½‖θ‖_p². The rate adapts to (q − 1)·Σ‖g‖_∞²."""

    theta: Array
    dual: Array
    seen: Any
    tuning: Tuning
    q: int
    radius: float
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        return row.dot(self.theta)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        slope = feedback.slope()
        self.tuning.record(row, slope)
        self.seen.squared += (self.q - 1) * (slope * olframe.largest_magnitude(row.values)) ** 2
        rate = self.tuning.rate(self.seen.squared)
        row.add_to(self.dual, -rate * slope)
        # The ℓ1 ball's multiplier only raises the threshold.
        threshold = rate * self.tuning.penalty()
        if self.radius < math.inf:
            threshold = falling_root(self, threshold, olframe.largest_magnitude(self.dual))
        overshoot = self.excess(threshold)
        olframe.rescale(self.theta, 1 / (1 + max(overshoot, 0.0)))
        olframe.assign(self.dual, self.scratch, 1.0)
        return False

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.theta, 1.0)

    def excess(self, threshold: float) -> float:
        """Set θ from the thresholded dual, and return ‖θ‖₁/radius − 1."""
        for j in range(len(self.dual)):
            self.scratch[j] = olframe.soft_threshold(self.dual[j], threshold)
        olframe.rescale(self.theta, steepest(self.scratch, self.q, self.theta))
        return l1_norm(self.theta) / self.radius - 1
