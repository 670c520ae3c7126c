"""Follow the leader."""

import math

import attrs

import olframe
from olframe_learners.parts.leader import check_leader
from olframe_learners.parts.refitting import Refitted, refitted


@attrs.frozen(kw_only=True)
class FTL(olframe.Learner):
    """Plays the point of the domain whose past losses are least: θ = argmin Σ_s ℓ_s(θ).

    On μ-strongly convex losses with ‖g‖ ≤ G, the regret is at most G²(1 + ln T)/(2μ). On linear
    losses an adversary can make it grow as T. Hannan (1957); Hazan, Agarwal & Kale (2007).

    Where only gradients are shown, each loss is taken to be its tangent plus the game's strong
    convexity. The square loss needs O(d²) memory, and any other loss keeps every row. Each new
    leader comes from a solver, outside the compiled loop.
    """

    growth: float | None = olframe.between(0, math.inf, None)
    """It solves again when the rounds have grown by this share, and every round at 0.

    By default 0.05, or 0 where only gradients are shown.
    """

    def check(self, game: olframe.Game) -> None:
        if not (game.shows_features or game.strong_convexity):
            game.require_bounded()
        check_leader(game)

    def initial_state(self, game: olframe.Game) -> Refitted:
        growth = 0.05 * game.shows_features if self.growth is None else self.growth
        return refitted(game, growth, lambda state: state.past.point())
