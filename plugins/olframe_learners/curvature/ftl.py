"""Follow the leader."""

import math

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.leader import check_leader
from olframe_learners.parts.refitting import Refitted, refitted


@attrs.frozen(kw_only=True)
class FTL(olframe.Learner):
    """Plays the point of the domain whose past losses are least: θ = argmin Σ_s ℓ_s(θ).

    On μ-strongly convex losses with ‖g‖ ≤ G, the regret is at most G²(1 + ln T)/(2μ). On linear
    losses an adversary can make it grow as T. Hannan (1957); Hazan, Agarwal & Kale (2007).

    The square loss needs O(d²) memory, and any other loss of features keeps every row. Each new
    leader comes from a solver, outside the compiled loop.
    """

    growth: float | None = olframe.between(0, math.inf, None)
    """It solves again when the rounds have grown by this share, and every round at 0.

    By default 0 where only gradients are shown, 0.05 under the square loss, and 0.25 under another,
    whose every solve reads all the rows.
    """
    strong_convexity: float | None = olframe.between(0, math.inf, None)
    """μ. An opponent's loss is taken to be its tangent plus this curvature, by default the game's.

    If the game declares none, tangents may be far from the losses: give 0 to follow them anyway.
    """

    def check(self, game: olframe.Game) -> None:
        if self.strong_convexity is not None and not game.reacting:
            raise olframe.UnsuitableError("strong_convexity is for games against an opponent")
        if game.reacting and self.strong_convexity is None and not game.strong_convexity:
            raise olframe.UnsuitableError(
                "it needs whole losses, and this opponent shows only tangents:"
                " give strong_convexity=0 to follow those"
            )
        if not (game.shows_features or self.assumed(game).strong_convexity):
            game.require_bounded()
        check_leader(game)

    def assumed(self, game: olframe.Game) -> olframe.Game:
        given = self.strong_convexity
        return game if given is None else attrs.evolve(game, strong_convexity=given)

    def regret_bound(self, game: olframe.Game, rounds: Array) -> Array | None:
        convexity, size = self.assumed(game).strong_convexity, game.gradient_bound
        if self.growth or not (game.reacting and size and 0 < convexity <= game.strong_convexity):
            return None
        return game.dim * size**2 * (1 + np.log(rounds)) / (2 * convexity)

    def initial_state(self, game: olframe.Game) -> Refitted:
        usual = (0.05 if game.loss.quadratic else 0.25) * game.shows_features
        growth = usual if self.growth is None else self.growth
        return refitted(self.assumed(game), growth, lambda state: state.past.point())
