"""Sparse acceleration of exponential weights."""

import math
from typing import Any, Literal

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.sparse.epochs import SHRINK, Epoch, ShrinkingBalls
from olframe_learners.sparse_boa.boa import BOA

FAILURE = 0.05


@attrs.frozen(kw_only=True)
class SAEW(ShrinkingBalls):
    """Restarts BOA on ℓ1 balls that shrink as fast as its averages close in on a sparse θ*.

    Epoch i has the radius ρ = U·2^(−i/2). It ends after n rounds when √(d₀·ρ·Err/(α·n)) is below
    the next radius, where Err = √Σ‖g‖_∞², α = γ/2 and d₀ is the sparsity. The next centre is the
    mean play, cut to its d₀ largest coordinates. It aims at an excess risk of d₀·ln d/T, which
    is not proven for the default constants. Our reading of Gaillard & Wintenberger (2017).

    It is for independent rounds with a strongly convex risk: without curvature it stays `boa`, and
    too high a γ or too low a d₀ can shut θ* out. It plays within 2U. A round costs O(d).
    """

    tuning: Literal["default", "paper"] = "default"
    """`paper` multiplies Err by the analysis's constants and logarithms, and so seldom restarts."""

    def subroutine(self, dim: int) -> Any:
        return olframe.make_state(BOA(), olframe.Game(dim=dim, domain=olframe.L1Ball(1)))

    def next_centre(self, epoch: Epoch) -> Array | None:
        error = math.sqrt(epoch.squared)
        if self.tuning == "paper":
            confidence = math.log((1 + math.log(epoch.rounds / 2) / 2) / FAILURE)
            confidence += 2 * math.log(epoch.number + 1)
            corners = math.log(2 * len(epoch.mean))
            error *= 2 * math.sqrt(corners) + math.sqrt(2 * confidence)
            error = 8 * (error + (2 * corners + 0.5 + confidence) * epoch.largest)
        alpha = epoch.convexity / 2
        if epoch.sparsity * error > alpha * epoch.rounds * SHRINK**2 * epoch.radius:
            return None
        centre = epoch.mean.copy()
        centre[np.argsort(np.abs(centre))[: -epoch.sparsity]] = 0.0
        return centre
