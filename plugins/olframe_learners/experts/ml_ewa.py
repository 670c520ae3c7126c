"""ML-EWA."""

import math
from typing import NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.pool import softmax, softmax_among_awake
from olframe_learners.parts.weighing import WeighingWithPrior


@attrs.frozen(kw_only=True)
class MLEWA(WeighingWithPrior):
    """Exponential weights with a rate for each expert: our reading of opera's MLewa.

    w_k ∝ π_k·exp(η_k·R_k) with η_k = √(ln K/V_k), where R_k and V_k sum expert k's regrets and
    their squares. It is scale-free. A new expert enters with the weight of one whose regret is 0.
    Unlike `ml-poly` and `ml-prod`, it comes with no regret bound.
    """

    def rule(self, experts: int, game: olframe.Game) -> "MLEWARule":
        prior = self.prior_for(experts)
        log_prior, sums = np.log(prior * experts), np.zeros((2, experts))
        return MLEWARule(math.log(experts), prior, log_prior, log_prior.copy(), *sums)


@olframe.compiled
class MLEWARule(NamedTuple):
    complexity: float
    weights: Array
    log_prior: Array
    log_weights: Array
    regret: Array
    squared_regret: Array

    def learn(self, regrets: Array) -> None:
        for k in range(len(regrets)):
            self.regret[k] += regrets[k]
            self.squared_regret[k] += regrets[k] ** 2
        for k in range(len(regrets)):
            rate = math.sqrt(self.complexity / (self.squared_regret[k] + 1e-300))
            self.log_weights[k] = self.log_prior[k] + rate * self.regret[k]
        softmax(self.log_weights, self.weights)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        softmax_among_awake(row, self.log_weights, out)
