"""AdaHedge."""

import math
from typing import Any, NamedTuple

import attrs

import olframe
from olframe import Array
from olframe_learners.parts.exponential import Exponential, exponential
from olframe_learners.parts.weighing import WeighingWithPrior


@attrs.frozen(kw_only=True)
class AdaHedge(WeighingWithPrior):
    """Hedge at a rate that falls only as fast as hedging has cost so far: η = ln K/Δ.

    Δ sums the mixability gaps δ = ⟨w, ℓ⟩ + ln(Σ_k w_k·exp(−η·ℓ_k))/η. It is scale-free, its regret
    is 2Δ at most, and that stays bounded when one expert is clearly the best. A new expert enters
    as if it had done as well as the mix so far. De Rooij, van Erven, Grünwald & Koolen (2014).
    """

    def rule(self, experts: int, game: olframe.Game) -> Exponential:
        schedule = GapRate(math.log(max(experts, 2)), olframe.scalars(gap=0.0))
        return exponential(self.prior_for(experts), schedule)


@olframe.compiled
class GapRate(NamedTuple):
    complexity: float
    seen: Any

    def next_rate(self, rule: Exponential, regrets: Array) -> float:
        rate, top, exponents = self.rate(), olframe.largest(regrets), rule.scratch
        # In logarithms, as the round's best expert may be one whose weight has underflowed.
        rule.tilt(exponents)
        log_total = olframe.largest(exponents) - math.log(olframe.largest(rule.weights))
        for k in range(len(regrets)):
            exponents[k] += rate * (regrets[k] - top)
        mix_regret = top + (_log_sum_exp(exponents) - log_total) / rate
        self.seen.gap += max(mix_regret - olframe.dot(rule.weights, regrets), 0.0)
        return self.rate()

    def rate(self) -> float:
        return self.complexity / (self.seen.gap + 1e-300)


@olframe.kernel
def _log_sum_exp(exponents: Array) -> float:
    """This overwrites `exponents`."""
    top = olframe.largest(exponents)
    for k in range(len(exponents)):
        exponents[k] = olframe.exp(exponents[k] - top)
    return top + math.log(olframe.total(exponents))
