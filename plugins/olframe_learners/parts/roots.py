"""The root of a function that falls, in compiled code."""

from typing import Any

import olframe


@olframe.kernel
def falling_root(problem: Any, low: float, high: float) -> float:
    """Where `problem.excess(x)`, which falls from `low` to `high`, is 0; or the nearer end.

    It is the Illinois method: false position, with the weight of an end that stays put halved.
    """
    above, below, side = problem.excess(low), problem.excess(high), 0
    if above <= 0 or below >= 0:
        return low if above <= 0 else high
    middle = high
    for _ in range(200):
        middle = low + (high - low) * above / (above - below)
        excess = problem.excess(middle)
        if abs(excess) < 1e-14 or not low < middle < high:
            break
        if excess > 0:
            low, above, below, side = middle, excess, below / 2 if side > 0 else below, 1
        else:
            high, below, above, side = middle, excess, above / 2 if side < 0 else above, -1
    return middle
