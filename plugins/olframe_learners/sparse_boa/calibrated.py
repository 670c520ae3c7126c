"""The rule that stands in for Algorithm 1 when no bound on the gradients is given."""

import math
from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array


@olframe.compiled
class CalibratedRule(NamedTuple):
    """One rate for each expert, near the one that would dominate its sum in Algorithm 1.

    w_k ∝ π_k·η_k·exp(η_k·R_k − η_k²·V_k/2), with η_k = min(√(ln(1/π_k)/V_k), 1/max|r_k|).
    """

    weights: Array
    prior: Array
    surprise: Array
    regret: Array
    squared_regret: Array
    largest: Array
    exponents: Array

    def learn(self, regrets: Array) -> None:
        for k in range(len(regrets)):
            self.regret[k] += regrets[k]
            self.squared_regret[k] += regrets[k] ** 2
        for k in range(len(regrets)):
            self.largest[k] = max(self.largest[k], abs(regrets[k]))
        # An expert that has had next to no regret would get a huge rate, and all the weight.
        floor = 1e-3 * olframe.largest_magnitude(self.largest)
        if floor < 1e-150:
            return
        for k in range(len(regrets)):
            range_ = max(self.largest[k], floor)
            spread = max(self.squared_regret[k], self.surprise[k] * range_**2)
            self.weights[k] = math.sqrt(self.surprise[k] / spread)
        for k in range(len(regrets)):
            rate = self.weights[k]
            self.exponents[k] = rate * (self.regret[k] - rate * self.squared_regret[k] / 2)
        top = olframe.largest(self.exponents)
        for k in range(len(regrets)):
            self.weights[k] *= self.prior[k] * olframe.exp(max(self.exponents[k] - top, -100.0))
        olframe.rescale(self.weights, 1 / olframe.total(self.weights))


def calibrated_rule(prior: Array) -> CalibratedRule:
    regret, squared_regret, largest, exponents = (olframe.zeros(len(prior)) for _ in range(4))
    return CalibratedRule(
        prior.copy(), prior, -np.log(prior), regret, squared_regret, largest, exponents
    )
