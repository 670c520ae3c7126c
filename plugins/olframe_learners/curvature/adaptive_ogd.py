"""Adaptive online gradient descent."""

import math
from typing import Any, NamedTuple

import attrs

import olframe
from olframe import Array
from olframe_learners.curvature.confined import FAINTEST, Confined
from olframe_learners.parts.intercept import intercept_apart
from olframe_learners.parts.norms import l2_norm


@attrs.frozen(kw_only=True)
class AdaptiveOGD(Confined):
    """Gradient descent that adds just the curvature that the losses lack.

    With H the losses' strong convexity, D the domain's diameter and c = t·H + Σ_{s<t} λ_s, it takes
    λ_t = ½(√(c² + 8‖g‖²/(3D²)) − c) and θ ← Π(θ − (g + λ_t·(θ − θ₁))/(c + λ_t)). The regret is
    O(ln T) if H > 0 and O(√T) if not. Our reading of Bartlett, Hazan & Rakhlin (2007).

    It must be told H, which is 0 for a loss of ⟨θ, x⟩ unless d = 1. A round costs O(d).
    """

    strong_convexity: float | None = olframe.between(0, math.inf, None)
    """H. By default what the game declares."""

    def initial_state(self, game: olframe.Game) -> Any:
        given = self.strong_convexity
        state = RegularisedDescent(
            self.centre(game),
            self.centre(game),
            olframe.scalars(curvature=0.0),
            float(game.strong_convexity if given is None else given),
            self.diameter(game),
            self.plays_in(game).region,
        )
        return intercept_apart(state, game.intercept)


@olframe.compiled
class RegularisedDescent(NamedTuple):
    theta: Array
    centre: Array
    seen: Any
    strong_convexity: float
    diameter: float
    region: olframe.Region

    def predict(self, row: olframe.Row, note: Array) -> float:
        return row.dot(self.theta)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        slope, seen = feedback.slope(), self.seen
        seen.curvature += feedback.weight * self.strong_convexity
        size = abs(slope) * l2_norm(row.values)
        if size < FAINTEST:
            return False
        wanted = math.sqrt(8 / 3) * size / self.diameter
        added = (math.hypot(seen.curvature, wanted) - seen.curvature) / 2
        seen.curvature += added
        pull = added / seen.curvature
        for j in range(len(self.theta)):
            self.theta[j] -= pull * (self.theta[j] - self.centre[j])
        row.add_to(self.theta, -slope / seen.curvature)
        self.region.project(self.theta)
        return False

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.theta, 1.0)

    def inherit(self, old: "RegularisedDescent") -> "RegularisedDescent":
        grown = olframe.overlay(self, old._replace(centre=self.centre))
        grown.region.project(grown.theta)
        return grown
