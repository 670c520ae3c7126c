"""Exponential weights with one rate for all experts."""

import math
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.pool import softmax, softmax_among_awake


@olframe.compiled
class Exponential(NamedTuple):
    """w_k ∝ π_k·exp(η·R_k). With `fixed_rate` 0, η = 2·√(ln K/S), and S sums squared ranges."""

    fixed_rate: float
    complexity: float
    seen: Any
    weights: Array
    log_prior: Array
    regret: Array
    scratch: Array

    def learn(self, regrets: Array) -> None:
        olframe.add_scaled(self.regret, regrets, 1.0)
        rate = self.fixed_rate
        if rate == 0:
            olframe.assign(self.scratch, regrets, -1.0)
            spread = olframe.largest(regrets) + olframe.largest(self.scratch)
            self.seen.squared_ranges += spread**2
            rate = 2 * math.sqrt(self.complexity / (self.seen.squared_ranges + 1e-300))
        self.reweigh(rate)

    def reweigh(self, rate: float) -> None:
        self.seen.rate = rate
        self.tilt()
        softmax(self.scratch, self.weights)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        self.tilt()
        softmax_among_awake(row, self.scratch, out)

    def tilt(self) -> None:
        """Write ln π + η·(R − max R), which no rate can overflow to +∞."""
        top = olframe.largest(self.regret)
        for k in range(len(self.regret)):
            self.scratch[k] = self.log_prior[k] + self.seen.rate * (self.regret[k] - top)


def exponential(prior: Array, rate: float | None) -> Exponential:
    experts, seen = len(prior), olframe.scalars(rate=0.0, squared_ranges=0.0)
    log_prior, sums = np.log(prior * experts), np.zeros((2, experts))
    return Exponential(float(rate or 0), math.log(experts), seen, prior, log_prior, *sums)
