"""From a forecast of the labels' centre to the best forecast under a lopsided loss."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts import constants as c


@olframe.compiled
class Margins(NamedTuple):
    """Each margin is a multiple of a forecast's recent absolute error.

    The multiple starts where it belongs for Gaussian errors, and then descends the loss. Under
    pinball loss that steers the share of labels below the forecast to τ.
    """

    wanted: Array
    multiple: Array
    error: Array
    seen: Any

    def margin(self, lane: int) -> float:
        return self.multiple[lane] * self.error[lane]

    def learn(self, centres: Array, feedback: olframe.Feedback) -> None:
        """`centres` are the forecasts that were issued, before their margins."""
        seen, label = self.seen, feedback.label - feedback.offset
        seen.rounds += 1
        reach = olframe.largest_magnitude(self.error)
        bend = feedback.slope_at(label + reach) - feedback.slope_at(label - reach)
        seen.bend += (bend - seen.bend) / seen.rounds
        rate = (
            c.MARGIN_RATE / math.sqrt(seen.rounds + c.HEADWAY) / seen.bend if seen.bend > 0 else 0.0
        )
        memory = min(max(seen.rounds - 1, 1.0), c.MARGIN_MEMORY + math.sqrt(seen.rounds) / 2)
        for lane in range(len(centres)):
            if self.wanted[lane] and math.isfinite(centres[lane]):
                self.multiple[lane] -= rate * feedback.slope_at(centres[lane] + self.margin(lane))
                error = abs(label - centres[lane])
                self.error[lane] = (1 - 1 / memory) * self.error[lane] + error / memory


def margins(loss: olframe.Loss, wanted: Array) -> Margins:
    multiple = 0.0
    if wanted.any():
        below, above = -loss.slope(1.0, 2.0), loss.slope(3.0, 2.0)
        level = min(max(below / (below + above + 1e-300), 1e-6), 1 - 1e-6)
        multiple = NormalDist().inv_cdf(level) * math.sqrt(math.pi / 2)
    seen = olframe.scalars(rounds=0.0, bend=0.0)
    return Margins(wanted, multiple * wanted, np.zeros(len(wanted)), seen)
