"""Exponentiated gradient."""

import math

import attrs

import olframe
from olframe_learners.parts.exponential import Exponential, hedge
from olframe_learners.parts.hull import ball_radius
from olframe_learners.parts.weighing import WeighingWithPrior


@attrs.frozen(kw_only=True)
class EG(WeighingWithPrior):
    """Exponentiated gradient: EG± on an ℓ1 ball of radius U, and plain EG on the simplex.

    w⁺_j ← w⁺_j·exp(−η·U·g_j) and w⁻_j ← w⁻_j·exp(η·U·g_j), normalised together, and it plays
    θ = U·(w⁺ − w⁻). Its regret grows with ln d and not with d, but θ has no exact zeros and a round
    costs O(d) on sparse rows too. Our reading of Kivinen & Warmuth (1997).
    """

    rate: float | None = olframe.positive(None)
    """η. Where the game declares T and G ≥ ‖g‖_∞, it is √(2·ln(2d)/T)/(U·G) by default, for regret
    U·G·√(2T·ln 2d) at most. Elsewhere it is the decreasing rate of `hedge`."""

    def rule(self, experts: int, game: olframe.Game) -> Exponential:
        rate = self.rate
        if rate is None and game.horizon and game.gradient_bound:
            radius = 1.0 if self.on_simplex(game) else ball_radius(game, self.radius)
            rate = math.sqrt(2 * math.log(experts) / game.horizon) / (radius * game.gradient_bound)
        return hedge(self.prior_for(experts), rate)
