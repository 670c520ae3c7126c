"""Proposition 3.1 of Gaillard & Wintenberger."""

import itertools
import math
from typing import Literal

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.hull import Hull, Points, ball_radius, corner_count, hull
from olframe_learners.sparse_boa.squint_boa import squint_rule

USUAL_POINTS, MOST_POINTS = 20_000, 2_000_000


@attrs.frozen(kw_only=True)
class CoverBOA(olframe.Learner):
    """Algorithm 1 on an ε-cover of the ℓ1 ball, at a cost exponential in d.

    The cover is the lattice of step ε/d. The sparsity prior is uniform on the size of the support,
    then on the support, then on a cover of it, so that d becomes ‖θ‖₀·ln d in the bound. That prior
    is our reading of the paper's Appendix A. It is usable up to about d = 6.

    The default has no proven rate. Proposition 3.1 of Gaillard & Wintenberger (2018) needs `scale`
    and `rates` as `squint-boa` does, and an ε that is small beside 1/T.
    """

    epsilon: float | None = olframe.between(1e-9, 1, None)
    """ε, as a share of the radius. By default the finest that takes at most 20,000 points."""
    prior: Literal["uniform", "sparsity"] = "uniform"
    radius: float | None = olframe.positive(None)
    """The ℓ1 ball's radius, where the game's domain is not that ball."""
    scale: float | None = olframe.positive(None)
    """E, as in `squint-boa`."""
    rates: int | None = olframe.between(1, 200, None)
    """N, as in `squint-boa`."""

    def check(self, game: olframe.Game) -> None:
        ball_radius(game, self.radius)
        dim, epsilon = corner_count(game) // 2, self.epsilon or 1.0
        if dim > 20 or self._count(dim, epsilon) > MOST_POINTS:
            raise olframe.UnsuitableError(
                f"a cover of dimension {dim} at epsilon={epsilon:g} has over {MOST_POINTS:,} points"
            )

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return olframe.L1Ball(ball_radius(game, self.radius), free=game.domain.free)

    def initial_state(self, game: olframe.Game) -> Hull:
        dim, epsilon = corner_count(game) // 2, self.epsilon or 1.0
        while self.epsilon is None and self._count(dim, epsilon / 2) <= USUAL_POINTS:
            epsilon /= 2
        covers, masses = [], []
        for size in self._sizes(dim):
            steps = math.ceil(size / epsilon)
            lattice = _lattice(size, steps) / max(steps, 1)
            for support in itertools.combinations(range(dim), size):
                covers.append(np.zeros((len(lattice), dim)))
                covers[-1][:, support] = ball_radius(game, self.radius) * lattice
                masses.append(np.full(len(lattice), 1 / (math.comb(dim, size) * len(lattice))))
        prior = np.concatenate(masses) / len(self._sizes(dim))
        rule = squint_rule(prior, self.scale, self.rates)
        return hull(game, rule, 0.0, Points(np.concatenate(covers)))

    def _sizes(self, dim: int) -> range:
        return range(0 if self.prior == "sparsity" else dim, dim + 1)

    def _count(self, dim: int, epsilon: float) -> int:
        return sum(
            math.comb(dim, size)
            * 2**k
            * math.comb(size, k)
            * math.comb(math.ceil(size / epsilon), k)
            for size in self._sizes(dim)
            for k in range(size + 1)
        )


def _lattice(dim: int, steps: int) -> Array:
    """The integer points of ℓ1 norm at most `steps`."""
    points = np.zeros((1, 0), int)
    for _ in range(dim):
        room = steps - np.abs(points).sum(axis=1)
        last = np.concatenate([np.arange(-left, left + 1) for left in room])
        points = np.column_stack([np.repeat(points, 2 * room + 1, axis=0), last])
    return points
