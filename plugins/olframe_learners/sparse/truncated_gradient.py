"""Truncated gradient."""

import math
from typing import Any

import attrs

import olframe
from olframe_learners.parts.intercept import intercept_apart
from olframe_learners.sparse.shrinkage import Penalised


@attrs.frozen(kw_only=True)
class TruncatedGradient(Penalised):
    """Gradient descent that now and then pulls small coefficients to 0.

    θ ← θ − η·g. Every K-th round, each θ_j with |θ_j| ≤ ϑ then moves towards 0 by η·K·λ, and stops
    there. Langford, Li & Zhang (2009); a finite ϑ is our reading.

    One gradient's noise outweighs λ, so dense rows leave few exact zeros: `rda` finds more. A round
    costs O(non-zeros) on R^d, and O(d) where it must project.
    """

    period: int = olframe.between(1, 2**53, 10)
    """K."""
    ceiling: float | None = olframe.positive(None)
    """ϑ: larger coefficients are left alone. By default none is."""

    def skips_zeros(self, game: olframe.Game) -> bool:
        return game.domain.is_a(olframe.Everywhere)

    def initial_state(self, game: olframe.Game) -> Any:
        state = self.shrinkage(game, False, self.period, self.ceiling or math.inf)
        return intercept_apart(state, game.intercept)
