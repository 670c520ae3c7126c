"""Norms, for compiled code."""

import math

import olframe
from olframe import Array


@olframe.kernel(reorder=True)
def l1_norm(values: Array) -> float:
    result = 0.0
    for j in range(len(values)):
        result += abs(values[j])
    return result


@olframe.kernel
def l2_norm(values: Array) -> float:
    return math.sqrt(olframe.dot(values, values))
