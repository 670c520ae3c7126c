"""What the labels seen say about where a forecast belongs, and about the order of the rows."""

import math
from typing import Any, NamedTuple

import olframe
from olframe import Array
from olframe_learners.auto.surrogate import DISTANCE, LOG_RATE, kind_of
from olframe_learners.parts.constants import OPENING, SUREST
from olframe_learners.parts.label_guard import repaid


@olframe.compiled
class LabelRange(NamedTuple):
    measured: bool
    """Whether predictions are in the labels' units, or else are the logarithms of such."""
    logarithmic: bool
    binary: bool
    seen: Any

    def limits(self, tight: bool) -> tuple[float, float]:
        """Where a prediction belongs."""
        surest = self.seen.surest
        if self.binary:
            return -surest, surest
        low, high = self.span(tight)
        if self.logarithmic and high < math.inf:
            high = math.log(high) if high > 0 else 0.0
            return math.log(low) if low > 0 else min(high, 0.0) - surest, high
        return low, high

    def span(self, tight: bool) -> tuple[float, float]:
        """The labels' range if `tight`, or else that range with its length added at each end."""
        seen = self.seen
        if not self.measured or seen.rounds == 0:
            return -math.inf, math.inf
        margin = 0.0 if tight else seen.high - seen.low
        return seen.low - margin, seen.high + margin

    def label_of(self, feedback: olframe.Feedback) -> float:
        """The label as it would be with no offset."""
        if self.logarithmic:
            return feedback.label * math.exp(-feedback.offset)
        return feedback.label - feedback.offset

    def prediction_of(self, label: float) -> float:
        if self.logarithmic:
            return math.log(label) if label > 0 else 0.0
        return label

    def least_error(self, label: float, predictions: Array) -> float:
        least = math.inf
        for prediction in predictions:
            error = label - (math.exp(min(prediction, 200.0)) if self.logarithmic else prediction)
            least = error if abs(error) < abs(least) else least
        return least

    def repaid(self, feedback: olframe.Feedback, extra: float) -> olframe.Feedback:
        if not self.logarithmic:
            return repaid(feedback, extra)
        prediction, label, weight, note, issued, loss, offset = feedback
        label = max(label + extra * math.exp(offset), 0.0)
        return olframe.Feedback(prediction, label, weight, note, issued, loss, offset)

    def holds(self, label: float) -> bool:
        return self.seen.low <= label <= self.seen.high

    def is_extreme(self, label: float) -> bool:
        low, high = self.span(False)
        return self.measured and not low <= label <= high

    def take(self, label: float) -> None:
        seen = self.seen
        if seen.rounds:
            seen.rose |= label > seen.last
            seen.fell |= label < seen.last
            seen.varied_rounds += 1 if seen.rose or seen.fell else 0
        seen.rounds += 1
        seen.low, seen.high, seen.last = min(seen.low, label), max(seen.high, label), label
        if self.binary or self.logarithmic:
            # No t rounds can show odds much longer than t to 1.
            seen.surest = SUREST + math.log(seen.rounds)

    def are_sorted(self) -> bool:
        return self.seen.rose != self.seen.fell and self.seen.varied_rounds >= OPENING


def labels(game: olframe.Game) -> LabelRange:
    # With no intercept the first forecasts are near 0, wherever the labels lie.
    edge = math.inf if game.intercept else 0.0
    order = {"last": 0.0, "rose": False, "fell": False, "varied_rounds": 0}
    seen = olframe.scalars(rounds=0.0, low=edge, high=-edge, surest=SUREST, **order)
    kind = kind_of(game.loss)
    logarithmic = kind == LOG_RATE
    if logarithmic and not game.intercept:
        seen.low = seen.high = 1.0
    return LabelRange(kind <= DISTANCE or logarithmic, logarithmic, game.loss.binary, seen)
