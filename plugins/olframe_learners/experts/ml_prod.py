"""ML-Prod."""

import math
from typing import NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.pool import share_by_rate
from olframe_learners.parts.weighing import WeighingWithPrior


@attrs.frozen(kw_only=True)
class MLProd(WeighingWithPrior):
    """Multiplicative weights with a rate for each expert, as in opera 1.2.2.

    η′_k = min(1/(2·B_k), √(ln K/(1 + V_k))), then λ_k ← (η′_k/η_k)·λ_k + ln(1 + η′_k·r_k) and
    w_k ∝ π_k·η′_k·exp(λ_k). V_k sums expert k's squared regrets, and B_k is the largest in size.
    Unlike in opera, the prior lasts beyond round 1, and an expert with no regret yet, such as a new
    one, holds its share of the prior. Gaillard, Stoltz & van Erven (2014).
    """

    scale_free: bool = False
    """Put B_k² for the 1 in 1 + V_k, which otherwise slows learning when losses are far below 1."""

    def rule(self, experts: int, game: olframe.Game) -> "MLProdRule":
        prior, complexity = self.prior_for(experts), math.log(max(experts, 2))
        sums = np.zeros((4, experts))
        return MLProdRule(complexity, self.scale_free, prior, prior * experts, *sums)


@olframe.compiled
class MLProdRule(NamedTuple):
    complexity: float
    scale_free: bool
    weights: Array
    prior: Array
    largest_regret: Array
    squared_regret: Array
    regret: Array
    """λ/η, which needs no rescaling when the rate changes."""
    scratch: Array

    def learn(self, regrets: Array) -> None:
        rates, exponents = self.weights, self.scratch
        for k in range(len(regrets)):
            self.largest_regret[k] = max(self.largest_regret[k], abs(regrets[k]))
            self.squared_regret[k] += regrets[k] ** 2
            rates[k] = self.rate(k)
        for k in range(len(regrets)):
            self.regret[k] += regrets[k] * _log1p_ratio(rates[k] * regrets[k])
            exponents[k] = rates[k] * self.regret[k] if rates[k] > 0 else -math.inf
        share_by_rate(rates, self.prior, exponents)

    def rate(self, k: int) -> float:
        squared_largest = self.largest_regret[k] ** 2
        variance = self.squared_regret[k] + (squared_largest if self.scale_free else 1.0)
        squared_inverse = max(4 * squared_largest, variance * (1 / self.complexity))
        return 1 / math.sqrt(squared_inverse) if squared_largest > 0 else 0.0

    def weigh(self, row: olframe.Row, out: Array) -> None:
        olframe.assign(out, self.weights, 1.0)
        olframe.share_among_awake(row, out)


@olframe.kernel(reorder=True)
def _log1p_ratio(x: float) -> float:
    """ln(1 + x)/x for |x| ≤ ½, by the series of 2·artanh(x/(2 + x)), which vectorises."""
    inverse = 1 / (2 + x)
    z = (x * inverse) ** 2
    tail = 1 / 23 + z * (1 / 25 + z * (1 / 27 + z * (1 / 29 + z * (1 / 31))))
    tail = 1 / 13 + z * (1 / 15 + z * (1 / 17 + z * (1 / 19 + z * (1 / 21 + z * tail))))
    tail = 1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * (1 / 11 + z * tail))))
    return 2 * inverse * (1 + z * tail)
