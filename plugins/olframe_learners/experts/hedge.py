"""Hedge."""

import math

import attrs

import olframe
from olframe import Array
from olframe_learners.parts.exponential import Exponential, hedge
from olframe_learners.parts.hull import corner_count
from olframe_learners.parts.weighing import WeighingWithPrior


@attrs.frozen(kw_only=True)
class Hedge(WeighingWithPrior):
    """Exponential weights at the worst-case rate: w_k ∝ π_k·exp(−η·L_k), for total losses L_k.

    By default η = 2·√(ln K/S), where S sums each round's squared range of losses. That is
    scale-free, and the regret is about √(S·ln K) at most, but seldom far less on easy data: see
    `adahedge`. A new expert enters as if it had done as well as the mix so far. Freund & Schapire
    (1997); the default rate is our reading.
    """

    rate: float | None = olframe.positive(None)
    """A fixed η. For T rounds of losses in [0, 1], √(8·ln K/T) gives regret √(T·ln K/2) at most."""

    def regret_bound(self, game: olframe.Game, rounds: Array) -> Array | None:
        """At a fixed rate: ln(1/π)/η + η·S²·T/8, for losses whose range is S."""
        if not (self.rate and (spread := self.regret_range(game))):
            return None
        prior = self.prior_for(game.dim if self.on_simplex(game) else corner_count(game))
        return -math.log(prior.min()) / self.rate + self.rate * spread**2 * rounds / 8

    def rule(self, experts: int, game: olframe.Game) -> Exponential:
        return hedge(self.prior_for(experts), self.rate)
