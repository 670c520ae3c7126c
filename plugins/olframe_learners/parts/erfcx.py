"""The scaled complementary error function, in a form that vectorises."""

import math

import numpy as np

import olframe

TERMS = 36
CENTRE = math.sqrt(TERMS / math.sqrt(2))


def _coefficients() -> olframe.Array:
    """The Fourier coefficients of Weideman's (1994) rational series, highest first."""
    angles = np.arange(1 - 2 * TERMS, 2 * TERMS) * np.pi / (2 * TERMS)
    t = CENTRE * np.tan(angles / 2)
    heights = np.exp(-np.minimum(t**2, 600)) * (CENTRE**2 + t**2)
    return (np.cos(np.outer(np.arange(TERMS, 0, -1), angles)) * heights).sum(axis=1) / (4 * TERMS)


COEFFICIENTS = _coefficients()


@olframe.kernel(reorder=True)
def erfcx(x: float) -> float:
    """exp(x²)·erfc(x), for x ≥ 0."""
    inverse, series = 1 / (CENTRE + x), 0.0
    z = (CENTRE - x) * inverse
    for n in range(TERMS):
        series = series * z + COEFFICIENTS[n]
    return inverse * (2 * series * inverse + 1 / math.sqrt(math.pi))
