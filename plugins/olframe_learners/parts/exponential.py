"""Exponential weights with one rate for all experts."""

import math
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.pool import softmax, softmax_among_awake


@olframe.compiled
class Exponential(NamedTuple):
    """w_k ∝ π_k·exp(η·R_k), where `schedule` sets η after each round."""

    schedule: Any
    seen: Any
    weights: Array
    log_prior: Array
    regret: Array
    scratch: Array

    def learn(self, regrets: Array) -> None:
        self.seen.rate = self.schedule.next_rate(self, regrets)
        olframe.add_scaled(self.regret, regrets, 1.0)
        self.tilt(self.scratch)
        softmax(self.scratch, self.weights)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        self.tilt(self.scratch)
        softmax_among_awake(row, self.scratch, out)

    def tilt(self, out: Array) -> None:
        """The weights' logarithms, up to a constant such that no rate overflows them to +∞."""
        rate, top = self.seen.rate, olframe.largest(self.regret)
        for k in range(len(out)):
            out[k] = self.log_prior[k] + rate * (self.regret[k] - top)


@olframe.compiled
class HedgeRate(NamedTuple):
    """The fixed rate; or, if that is 0, 2·√(ln K/S), where S sums the rounds' squared ranges."""

    fixed: float
    seen: Any

    def next_rate(self, rule: Exponential, regrets: Array) -> float:
        if self.fixed > 0:
            return self.fixed
        olframe.assign(rule.scratch, regrets, -1.0)
        self.seen.squared_ranges += (olframe.largest(regrets) + olframe.largest(rule.scratch)) ** 2
        return 2 * math.sqrt(math.log(len(regrets)) / (self.seen.squared_ranges + 1e-300))


def exponential(prior: Array, schedule: Any) -> Exponential:
    log_prior, sums = np.log(prior * len(prior)), np.zeros((2, len(prior)))
    return Exponential(schedule, olframe.scalars(rate=0.0), prior, log_prior, *sums)


def hedge(prior: Array, rate: float | None) -> Exponential:
    return exponential(prior, HedgeRate(float(rate or 0), olframe.scalars(squared_ranges=0.0)))
