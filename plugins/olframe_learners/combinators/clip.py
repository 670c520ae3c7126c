"""Keeps forecasts inside the bounds that the data have kept."""

import math
from typing import Any, NamedTuple

import attrs

import olframe
from olframe import Array
from olframe_learners.combinators.wrapper import Wrapper, bias_of, write_kept
from olframe_learners.parts.constants import LEAST_RATE_SHARE
from olframe_learners.parts.forecasts import mean_of, require_experts, span_of


@attrs.frozen
class Clip(Wrapper):
    """Forecasts no less than 0 while no expert or label has been; likewise no more than 0 or 1.

    A class's probability also stays at least half as far from 0 and 1 as the boldest expert's, and
    a count's rate half as far from 0, and above a quarter of the experts' mean.
    """

    own_notes = 1

    def check(self, game: olframe.Game) -> None:
        require_experts(game)
        super().check(game)

    def initial_state(self, game: olframe.Game) -> "Clipping":
        seen = olframe.scalars(low=math.inf, high=-math.inf)
        least, most = map(float, game.loss.span)
        return Clipping(olframe.make_state(self.learner, game), least, most, seen)


@olframe.compiled
class Clipping(NamedTuple):
    inner: Any
    least: float
    most: float
    """The range in which the loss is defined."""
    seen: Any

    def predict(self, row: olframe.Row, note: Array) -> float:
        note[0] = self.inner.predict(row, note[1:])
        low, high = span_of(row)
        if self.least > -math.inf:
            if self.most == math.inf:  # The last count is a common forecast, and is often 0.
                low = max(low, LEAST_RATE_SHARE * mean_of(row))
            return min(max(note[0], (self.least + low) / 2), (self.most + high) / 2)
        low, high = min(low, self.seen.low), max(high, self.seen.high)
        ceiling = 0.0 if high <= 0 else 1.0 if low >= 0 and high <= 1 else math.inf
        return min(max(note[0], 0.0 if low >= 0 else -math.inf), ceiling)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, label = self.seen, feedback.label
        low, high = span_of(row)
        seen.low, seen.high = min(seen.low, low, label), max(seen.high, high, label)
        return self.inner.update(row, feedback.for_member(feedback.note[0], 1))

    def bias(self) -> float:
        return bias_of(self.inner)

    def iterate(self, out: Array) -> None:
        self.inner.iterate(out)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        self.inner.weigh(row, out)

    def keep(self, out: Array) -> None:
        write_kept(self.inner, out)
