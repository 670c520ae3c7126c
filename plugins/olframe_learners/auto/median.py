"""The median of the experts awake, as weights."""

import math

import olframe
from olframe import Array


@olframe.kernel
def weigh_median(row: olframe.Row, out: Array) -> None:
    """Half the weight goes to the lower median and half to the upper. Equal forecasts share."""
    awake = 0.0
    for k in range(len(out)):
        awake += row.presence(k)
        out[k] = 0.0
    for side in (-1.0, 1.0):
        middle, tied = _quantile(row, awake * (0.5 + side * 1e-9)), 0.0
        for k in range(len(out)):
            tied += row.presence(k) * (row.values[k] == middle)
        for k in range(len(out)):
            out[k] += row.presence(k) * (row.values[k] == middle) / (2 * tied)


@olframe.kernel
def _quantile(row: olframe.Row, mass: float) -> float:
    """The least forecast with this much presence at or below it, by quickselect without swaps."""
    low, high, start = -math.inf, math.inf, 0
    count = len(row.values)
    while True:
        # Striding keeps sorted columns, such as a fan of quantiles, from taking quadratic time.
        start = (start + int(0.618 * count)) % count
        pivot = math.nan
        for k in range(start, start + count):
            place = k if k < count else k - count
            if row.presence(place) > 0 and low < row.values[place] < high:
                pivot = row.values[place]
                break
        if math.isnan(pivot):
            return high
        below = 0.0
        for k in range(count):
            below += row.presence(k) * (row.values[k] <= pivot)
        low, high = (low, pivot) if below >= mass else (pivot, high)
