"""The lasso, refitted as the rounds double."""

import functools
import math
from collections.abc import Callable
from typing import Any

import attrs

import olframe
from olframe import Array
from olframe_learners.parts.leader import Leader, check_leader
from olframe_learners.parts.refitting import Refitted, refitted

# ‖θ‖₁ is found to this share of its range. The search never tries 0, so ten times this counts as 0.
PRECISION = 1e-9


@attrs.frozen(kw_only=True)
class Lasso(olframe.Learner):
    """The batch answer to sparsity: θ = argmin (1/t)·Σ_s ℓ_s(θ) + λ·‖θ‖₁, refitted as t doubles.

    Its zeros are exact. On independent rounds with a well-conditioned design, the excess risk falls
    as ‖θ*‖₀·ln d/t. It promises nothing against an adversary. Tibshirani (1996).

    The features should be of one scale, and an intercept is not penalised. The square loss needs
    O(d²) memory, and any other loss keeps every row.
    """

    penalty: float | None = olframe.between(0, math.inf, None)
    """λ. By default s·√(2·ln(2d)/t), where the gradients' entries had size s since the last fit."""
    growth: float = olframe.between(0, math.inf, 1.0)
    """It refits when the rounds have grown by this share."""

    def check(self, game: olframe.Game) -> None:
        game.require_features()
        game.require_domain(olframe.L1Ball, olframe.Everywhere)
        check_leader(game)

    def initial_state(self, game: olframe.Game) -> Refitted:
        return refitted(game, self.growth, functools.partial(self.fit, game))

    def fit(self, game: olframe.Game, state: Refitted) -> Array:
        """The best point of the ℓ1 ball whose least loss plus penalty, a convex sum, is least."""
        from scipy import optimize

        seen, rounds = state.seen, int(state.past.seen.rounds)
        features = max(game.dim - game.intercept, 1)
        variance = float(seen.squared / (seen.recent * features))
        default = math.sqrt(2 * math.log(2 * features) * variance / rounds)
        price = rounds * (default if self.penalty is None else self.penalty)
        # No loss is negative, so a larger norm would cost more than predicting 0.
        widest = min(float(seen.baseline) / price if price else math.inf, game.domain.region.high)
        if price == 0 or widest > 1e100:
            return state.past.point()
        if widest < 1e-100:
            return 0 * state.theta
        solve, point = _solver(game, state.past), state.theta

        def cost(share: float) -> float:
            nonlocal point
            found = solve(olframe.L1Ball(share * widest, free=game.domain.free), start=point)
            point = found.point
            return (found.value + price * share * widest) / seen.baseline

        share = optimize.fminbound(cost, 0, 1, xtol=PRECISION)
        cost(share)
        if share < 10 * PRECISION:
            point[game.intercept :] = 0.0
        return point


def _solver(game: olframe.Game, past: Leader) -> Callable[..., Any]:
    """The minimiser of the past losses, as a function of a domain and a start."""
    if game.loss.quadratic:
        return functools.partial(olframe.minimise_quadratic, *past.moments())
    held = past.seen.held
    rows, labels, weights = past.rows[:held], past.labels[:held], past.weights[:held]
    return functools.partial(olframe.minimise, game.loss, rows, labels, weights=weights)
