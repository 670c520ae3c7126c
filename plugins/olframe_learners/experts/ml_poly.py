"""ML-Poly."""

from typing import Any, NamedTuple

import attrs

import olframe
from olframe import Array
from olframe_learners.parts.weighing import Weighing


@attrs.frozen(kw_only=True)
class MLPoly(Weighing):
    """Polynomial weights with a rate for each expert: the default rule of R's opera.

    w_k ∝ (R_k)₊ / (V_k + B²), where R_k and V_k sum expert k's regrets and their squares, and B is
    the largest regret in size. While no expert awake is ahead, the weights are equal. A new
    expert has no regret, and so enters with no weight while another is ahead.
    Gaillard, Stoltz & van Erven (2014), with opera 1.2.2's B² in place of 1.
    """

    def rule(self, experts: int, game: olframe.Game) -> "MLPolyRule":
        return ml_poly(experts)


@olframe.compiled
class MLPolyRule(NamedTuple):
    weights: Array
    regret: Array
    squared_regret: Array
    seen: Any

    def learn(self, regrets: Array) -> None:
        self.seen.largest = max(self.seen.largest, olframe.largest_magnitude(regrets))
        floor = self.seen.largest**2 + 1e-300
        for k in range(len(regrets)):
            self.regret[k] += regrets[k]
            self.squared_regret[k] += regrets[k] ** 2
            self.weights[k] = max(self.regret[k], 0.0) / (self.squared_regret[k] + floor)
        olframe.share_among_awake(olframe.full_row(regrets), self.weights)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        for k in range(len(out)):
            out[k] = self.weights[k] if self.regret[k] > 0 else 0.0
        olframe.share_among_awake(row, out)


def ml_poly(experts: int) -> MLPolyRule:
    weights, regret, squared_regret = (olframe.zeros(experts) for _ in range(3))
    weights += 1 / experts
    return MLPolyRule(weights, regret, squared_regret, olframe.scalars(largest=0.0))
