"""What the labels seen say about the next: how wild it may be, and where a forecast belongs."""

import math
from typing import Any, NamedTuple

import olframe
from olframe_learners.auto.lesson import DISTANCE, kind_of


@olframe.compiled
class Labels(NamedTuple):
    measured: bool
    """Whether predictions are in the labels' units."""
    binary: bool
    seen: Any

    def limits(self, tight: bool) -> tuple[float, float]:
        """The labels' range if `tight`, or else that range with its length added at each end."""
        seen = self.seen
        if self.binary:
            return -seen.surest, seen.surest
        if not self.measured or seen.rounds == 0:
            return -math.inf, math.inf
        margin = 0.0 if tight else seen.high - seen.low
        return seen.low - margin, seen.high + margin

    def admit(self, label: float) -> float:
        """Take in a label, and return it as it should be learned.

        A lone label more than max(8, √t) deviations out is pulled in to there, so it moves a mean
        by no more than its standard error. A second in a row marks a real change, and stands.
        """
        seen = self.seen
        seen.rounds += 1
        if self.binary:
            # No t rounds can show odds much longer than t to 1.
            seen.surest = 3 + math.log(seen.rounds)
        if not self.measured:
            return label
        deviation, reach = label - seen.mean, math.sqrt(max(64, seen.rounds) * seen.variance)
        wild = seen.rounds > 8 and abs(deviation) > reach > 0
        if wild and not seen.wild:
            deviation = math.copysign(reach, deviation)
            label = seen.mean + deviation
        seen.wild = wild
        share = 1 / seen.rounds
        seen.mean += share * deviation
        seen.variance = (1 - share) * (seen.variance + share * deviation**2)
        seen.low, seen.high = min(seen.low, label), max(seen.high, label)
        return label


def labels(game: olframe.Game) -> Labels:
    # With no intercept the first forecasts are near 0, wherever the labels lie.
    edge = math.inf if game.intercept or game.experts else 0.0
    seen = olframe.scalars(
        rounds=0.0, mean=0.0, variance=0.0, low=edge, high=-edge, surest=3.0, wild=False
    )
    binary = game.loss.binary and not game.experts
    return Labels(kind_of(game.loss) <= DISTANCE, binary, seen)
