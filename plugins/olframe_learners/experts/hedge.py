"""Hedge."""

import attrs

import olframe
from olframe_learners.parts.exponential import Exponential, hedge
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

    def rule(self, experts: int, game: olframe.Game) -> Exponential:
        return hedge(self.prior_for(experts), self.rate)
