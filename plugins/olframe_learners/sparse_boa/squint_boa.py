"""Algorithm 1 of Gaillard & Wintenberger."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.hull import Points, ball_radius, corner_count, hull
from olframe_learners.parts.weighing import WeighingWithPrior
from olframe_learners.sparse_boa.small_rates import LONGEST, NODES, gauss_rules


def _matrix(points: Any) -> Array | None:
    return None if points is None else np.array(points, float, order="C", ndmin=2)


@attrs.frozen(kw_only=True)
class SquintBOA(WeighingWithPrior):
    """BOA with each expert copied at several constant rates, which is Squint with a finite prior.

    w_k ∝ π_k Σ_j η_j·exp(η_j·R_k − η_j²·V_k), for η_j = e^−j / E and j = 1, …, N. R_k and V_k sum
    expert k's regrets and their squares. Algorithm 1 of Gaillard & Wintenberger (2018).

    The default calibrates E and N as it goes, and has no proven rate. Theorems 2.1 and 3.2 need a
    valid `scale`, ⌈ln(E·T²)⌉ `rates` and weakly exp-concave losses.
    """

    scale: float | None = olframe.positive(None)
    """E, at least 2/3 of any regret in one round. By default 2/3 of the largest so far."""
    rates: int | None = olframe.between(1, 200, None)
    """N. By default ⌈2 ln t⌉ in round t."""
    points: Array | None = attrs.field(default=None, converter=_matrix, eq=False)
    """Points of the ℓ1 ball, as rows, to weigh beside its corners. They come first in `prior`."""

    def rule(self, experts: int, game: olframe.Game) -> "SquintRule":
        return squint_rule(self.prior_for(experts), self.scale, self.rates)

    def regret_bound(self, game: olframe.Game, rounds: Array) -> Array | None:
        """With E valid and N fixed: the least η_j·V + ln(N/π)/η_j, at the largest possible V."""
        spread = self.regret_range(game)
        if not (spread and self.scale and self.rates and 3 * self.scale >= 2 * spread):
            return None
        experts = game.dim if self.on_simplex(game) else corner_count(game)
        prior = self.prior_for(experts + (0 if self.points is None else len(self.points)))
        rates = np.exp(-np.arange(1.0, self.rates + 1))[:, None] / self.scale
        return (rates * spread**2 * rounds + math.log(self.rates / prior.min()) / rates).min(axis=0)

    def check(self, game: olframe.Game) -> None:
        super().check(game)
        if self.points is not None:
            radius, width = ball_radius(game, self.radius), corner_count(game) // 2
            inside = np.abs(self.points).sum(axis=-1) <= radius * (1 + 1e-9)
            if self.points.shape[1:] != (width,) or not inside.all():
                raise olframe.UnsuitableError(
                    f"its points must have {width} coordinates and an ℓ1 norm of at most {radius:g}"
                )

    def initial_state(self, game: olframe.Game) -> Any:
        if self.points is None:
            return super().initial_state(game)
        rule = self.rule(len(self.points) + corner_count(game), game)
        return hull(game, rule, ball_radius(game, self.radius), Points(self.points))


@olframe.compiled
class SquintRule(NamedTuple):
    weights: Array
    prior: Array
    regret: Array
    squared_regret: Array
    seen: Any
    calibrates_scale: bool
    rates: int
    scratch_rules: Array

    def learn(self, regrets: Array) -> None:
        seen = self.seen
        seen.rounds += 1
        for k in range(len(regrets)):
            self.regret[k] += regrets[k]
            self.squared_regret[k] += regrets[k] ** 2
        if self.calibrates_scale:
            seen.scale = max(seen.scale, 2 / 3 * olframe.largest_magnitude(regrets))
        if seen.scale < 1e-150:
            return
        count = self.rates or max(1, math.ceil(2 * math.log(seen.rounds)))
        shift = 0.0
        # At a valid E no exponent is large. Otherwise a second try subtracts the largest.
        for _ in range(2):
            mass = self.sum_over_rates(count, shift)
            if 1e-200 < mass < 1e200:
                break
            shift = self.largest_exponent(count)
        olframe.rescale(self.weights, 1 / mass)

    def sum_over_rates(self, count: int, shift: float) -> float:
        """Set the weights, times E·e^−shift and not yet normalised, and return their sum."""
        spread = math.sqrt(olframe.largest_magnitude(self.squared_regret))
        size = max(olframe.largest_magnitude(self.regret), spread)
        olframe.fill(self.weights, 0.0)
        share = 1.0
        for left in range(count, 0, -1):
            share /= math.e
            rate = share / self.seen.scale
            if rate * size <= 1 and left > NODES:
                for node, mass in self.scratch_rules[min(left, LONGEST)]:
                    self.add_rate(rate * node, share * mass, shift)
                break
            self.add_rate(rate, share, shift)
        for k in range(len(self.weights)):
            self.weights[k] *= self.prior[k]
        return olframe.total(self.weights)

    def add_rate(self, rate: float, share: float, shift: float) -> None:
        for k in range(len(self.weights)):
            exponent = rate * (self.regret[k] - rate * self.squared_regret[k])
            self.weights[k] += share * olframe.exp(exponent - shift)

    def largest_exponent(self, count: int) -> float:
        top = -math.inf
        for j in range(1, count + 1):
            rate = math.exp(-j) / self.seen.scale
            for k in range(len(self.regret)):
                top = max(top, rate * (self.regret[k] - rate * self.squared_regret[k]))
        return top

    def weigh(self, row: olframe.Row, out: Array) -> None:
        olframe.assign(out, self.weights, 1.0)
        olframe.share_among_awake(row, out)


def squint_rule(prior: Array, scale: float | None, rates: int | None) -> SquintRule:
    seen = olframe.scalars(rounds=0, scale=float(scale or 0))
    regret, squared = np.zeros((2, len(prior)))
    calibrates = scale is None
    return SquintRule(
        prior.copy(), prior, regret, squared, seen, calibrates, rates or 0, gauss_rules()
    )
