"""What learners on experts read from a row of forecasts."""

import math

import olframe
from olframe import simd


def require_experts(game: olframe.Game) -> None:
    if not (game.experts and game.shows_features):
        raise olframe.UnsuitableError("it needs experts' forecasts of a label")


@olframe.kernel
def mean_of(row: olframe.Row) -> float:
    sums = awake = simd.full(0.0)
    for k in range(0, len(row.values), simd.WIDTH):
        value, presence = row.vectors(k)
        sums, awake = sums + presence * value, awake + presence
    return simd.total(sums) / simd.total(awake)


@olframe.kernel
def span_of(row: olframe.Row) -> tuple[float, float]:
    """The least and the greatest forecast of the experts awake."""
    low, high = simd.full(math.inf), simd.full(-math.inf)
    for k in range(0, len(row.values), simd.WIDTH):
        value, presence = row.vectors(k)
        low = simd.where((presence > 0) & (value < low), value, low)
        high = simd.where((presence > 0) & (value > high), value, high)
    return simd.least(low), simd.largest(high)


@olframe.kernel
def _split(row: olframe.Row, pivot: float) -> tuple[float, float, float]:
    """How many experts forecast at most the pivot, and the nearest forecast on each side of it."""
    count, below, above = simd.full(0.0), simd.full(-math.inf), simd.full(math.inf)
    for k in range(0, len(row.values), simd.WIDTH):
        value, presence = row.vectors(k)
        awake, lower = presence > 0, value <= pivot
        count += simd.where(lower, presence, 0.0)
        below = simd.maximum(below, simd.where(awake & lower, value, -math.inf))
        above = simd.minimum(above, simd.where(awake & ~lower, value, math.inf))
    return simd.total(count), simd.largest(below), simd.least(above)


@olframe.kernel
def medians_of(row: olframe.Row) -> tuple[float, float]:
    """The lower and the upper median, by narrowing a range whose ends are forecasts."""
    awake = len(row.values) if row.complete() else olframe.total(row.awake)
    (low, high), half = span_of(row), awake / 2
    before, through, turn = 0.0, awake, 0
    while low < high:
        # Guess as if the forecasts in the range were spread evenly. Halve it if that is slow.
        turn += 1
        share = (half - before) / (through - before) if turn < 6 else 0.5
        pivot = low + share * (high - low)
        count, below, above = _split(row, pivot if low <= pivot < high else low)
        if abs(count - half) <= 1e-9 * half:
            return below, above
        if count > half:
            high, through = below, count
        else:
            low, before = above, count
    return low, low


@olframe.kernel
def target_of(feedback: olframe.Feedback, binary: bool) -> float:
    """The label in the experts' units. They forecast a class by its probability."""
    return ((feedback.label + 1) / 2 if binary else feedback.label) - feedback.offset
