"""What learners on experts read from a row of forecasts."""

from typing import Any

import numpy as np

import olframe

LAST_RANK = np.int64(2**63 - 1)


def require_experts(game: olframe.Game) -> None:
    if not (game.experts and game.shows_features):
        raise olframe.UnsuitableError("it needs experts' forecasts of a label")


@olframe.kernel
def mean_of(row: olframe.Row) -> float:
    if row.complete():
        return olframe.total(row.values) / len(row.values)
    return olframe.dot(row.values, row.awake) / olframe.total(row.awake)


@olframe.kernel
def _rank(bits: Any) -> Any:
    """Floats order as these integers do, whose extremes vectorise. It is its own inverse."""
    return bits ^ ((bits >> 63) & LAST_RANK)


@olframe.kernel
def _ranked(rank: Any) -> float:
    return np.int64(_rank(rank)).view(np.float64)


@olframe.kernel
def span_of(row: olframe.Row) -> tuple[float, float]:
    """The least and the greatest forecast of the experts awake."""
    low, high = LAST_RANK, -LAST_RANK
    for k in range(len(row.values)):
        rank, awake = _rank(np.float64(row.values[k]).view(np.int64)), row.presence(k) > 0
        low, high = min(low, rank if awake else LAST_RANK), max(high, rank if awake else -LAST_RANK)
    return _ranked(low), _ranked(high)


@olframe.kernel(reorder=True)
def _split(row: olframe.Row, pivot: float) -> tuple[float, float, float]:
    """How many experts forecast at most the pivot, and the nearest forecast on each side of it."""
    count, below, above = 0.0, -LAST_RANK, LAST_RANK
    for k in range(len(row.values)):
        value, presence = row.values[k], row.presence(k)
        rank = _rank(np.float64(value).view(np.int64))
        count += presence if value <= pivot else 0.0
        below = max(below, rank if (value <= pivot) & (presence > 0) else -LAST_RANK)
        above = min(above, rank if (value > pivot) & (presence > 0) else LAST_RANK)
    return count, _ranked(below), _ranked(above)


@olframe.kernel
def medians_of(row: olframe.Row) -> tuple[float, float]:
    """The lower and the upper median, by halving a range whose ends are forecasts."""
    half = (len(row.values) if row.complete() else olframe.total(row.awake)) / 2
    low, high = span_of(row)
    while low < high:
        middle = (low + high) / 2
        count, below, above = _split(row, middle if middle < high else low)
        if abs(count - half) <= 1e-9 * half:
            return below, above
        low, high = (low, below) if count > half else (above, high)
    return low, low


@olframe.kernel
def target_of(feedback: olframe.Feedback, binary: bool) -> float:
    """The label in the experts' units. They forecast a class by its probability."""
    return ((feedback.label + 1) / 2 if binary else feedback.label) - feedback.offset
