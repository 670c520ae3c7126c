"""Regularisation annealed epoch dual averaging."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.sparse.epochs import Epoch, ShrinkingBalls
from olframe_learners.sparse.p_norm import steepest


@attrs.frozen(kw_only=True)
class RADAR(ShrinkingBalls):
    """Dual averaging with an ℓ1 penalty, restarted on p-norm balls that shrink with the penalty.

    On the ball of centre y and radius R, with q = ⌈2·ln d⌉, it sums μ += g + λ·sign(θ) and plays
    θ = y − R·min(1, ‖μ‖_q·√((p − 1)/Σ‖g‖_∞²))·sign(μ)(|μ|/‖μ‖_q)^(q−1). An epoch lasts
    c·((s·G/(γ·R))² + ln d) rounds, with s the sparsity and G² the mean of ‖g‖_∞², and has
    λ = γ·R/(s·√c). Then y becomes the mean play, and R² is halved. It aims at an excess risk of
    s·ln d/T. Our reading of Agarwal, Negahban & Wainwright (2012), whose constants are open; the
    rate is not proven for ours.

    It is for independent rounds with a strongly convex risk: without curvature it never restarts,
    and too high a γ or too low an s can shut θ* out. It plays within an ℓ1 norm of 2.65 first
    radii, and has no exact zeros. A round costs O(d·ln d).
    """

    patience: float = olframe.positive(16.0)
    """c. The penalty moves the target by R/√c in ℓ1 norm, which the next radius must cover."""

    def order(self, dim: int) -> float:
        return _dual_order(dim) / (_dual_order(dim) - 1)

    def subroutine(self, dim: int) -> "DualAveraging":
        return DualAveraging(np.zeros(dim), olframe.scalars(squared=0.0), _dual_order(dim))

    def next_centre(self, epoch: Epoch) -> Array | None:
        noise = epoch.sparsity * math.sqrt(epoch.squared / epoch.rounds)
        spare = epoch.rounds / self.patience - math.log(len(epoch.mean))
        over = spare > 0 and noise <= epoch.convexity * epoch.radius * math.sqrt(spare)
        return epoch.mean if over else None

    def penalty(self, epoch: Epoch, radius: float) -> float:
        return epoch.convexity * radius / (epoch.sparsity * math.sqrt(self.patience))


def _dual_order(dim: int) -> int:
    """q, for which the ℓ1 norm is at most √e times the p-norm."""
    return max(math.ceil(2 * math.log(dim)), 2)


@olframe.compiled
class DualAveraging(NamedTuple):
    """Nesterov's method on the unit p-ball, whose prox function is ‖θ‖_p²/(2(p − 1))."""

    total: Array
    seen: Any
    q: int

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        row.add_to(self.total, 1.0)
        self.seen.squared += olframe.largest_magnitude(row.values) ** 2
        return False

    def iterate(self, out: Array) -> None:
        size = steepest(self.total, self.q, out)
        olframe.rescale(out, -min(size / math.sqrt((self.q - 1) * self.seen.squared + 1e-300), 1.0))
