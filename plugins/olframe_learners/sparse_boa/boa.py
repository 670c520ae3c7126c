"""BOA with a rate for each expert."""

import math
from typing import NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.pool import share_by_rate
from olframe_learners.parts.weighing import WeighingWithPrior


@attrs.frozen(kw_only=True)
class BOA(WeighingWithPrior):
    """Bernstein online aggregation (Wintenberger, 2017), with the rates of opera 1.2.2.

    η_k = 1/√(2.2·V_k), Q_k += r_k − η_k·r_k², and w_k ∝ π_k·η_k·exp(η_k·Q_k), where V_k sums the
    squared regrets. An expert with V_k = 0 keeps its prior mass, and the others share the rest.
    """

    def rule(self, experts: int, game: olframe.Game) -> "BOARule":
        prior = self.prior_for(experts)
        return BOARule(prior, prior * experts, *np.zeros((3, experts)))


@olframe.compiled
class BOARule(NamedTuple):
    weights: Array
    prior: Array
    corrected_regret: Array
    squared_regret: Array
    exponents: Array

    def learn(self, regrets: Array) -> None:
        for k in range(len(regrets)):
            self.squared_regret[k] += regrets[k] ** 2
            self.weights[k] = self.rate(k)
        for k in range(len(regrets)):
            rate = self.weights[k]
            self.corrected_regret[k] += regrets[k] - rate * regrets[k] ** 2
            self.exponents[k] = rate * self.corrected_regret[k] if rate > 0 else -math.inf
        share_by_rate(self.weights, self.prior, self.exponents)

    def rate(self, k: int) -> float:
        return 1 / math.sqrt(2.2 * self.squared_regret[k]) if self.squared_regret[k] > 0 else 0.0

    def weigh(self, row: olframe.Row, out: Array) -> None:
        olframe.assign(out, self.weights, 1.0)
        olframe.share_among_awake(row, out)
