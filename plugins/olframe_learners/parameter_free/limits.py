"""What keeps a bettor's numbers finite."""

import math

import olframe

MOST_STAKE = 1e30
"""Wealth compounds for as long as the gradients agree, so no bet may pass this."""


@olframe.kernel
def gradient_norm(row: olframe.Row, slope: float) -> float:
    """‖slope · row‖, never too small for a square's having underflowed."""
    return abs(slope) * math.sqrt(olframe.dot(row.values, row.values) + 1e-300)
