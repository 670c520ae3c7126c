"""The scaled complementary error function, in a form that vectorises."""

import math

import numpy as np

import olframe

TERMS = 36
CENTRE = math.sqrt(TERMS / math.sqrt(2))


def _coefficients() -> olframe.Array:
    """The Fourier coefficients of Weideman's (1994) rational series, lowest first."""
    angles = np.arange(1 - 2 * TERMS, 2 * TERMS) * np.pi / (2 * TERMS)
    t = CENTRE * np.tan(angles / 2)
    heights = np.exp(-np.minimum(t**2, 600)) * (CENTRE**2 + t**2)
    return (np.cos(np.outer(np.arange(1, TERMS + 1), angles)) * heights).sum(axis=1) / (4 * TERMS)


COEFFICIENTS = _coefficients()


@olframe.kernel(reorder=True)
def erfcx(x: float) -> float:
    """exp(x²)·erfc(x), for x ≥ 0."""
    inverse = 1 / (CENTRE + x)
    z = (CENTRE - x) * inverse
    series = _twelve_terms(z, 0, _twelve_terms(z, 12, _twelve_terms(z, 24, 0.0)))
    return inverse * (2 * series * inverse + 1 / math.sqrt(math.pi))


@olframe.kernel(reorder=True)
def _twelve_terms(z: float, n: int, rest: float) -> float:
    """Horner's rule, written out: a loop here would keep the caller's from vectorising."""
    c = COEFFICIENTS
    rest = c[n + 8] + z * (c[n + 9] + z * (c[n + 10] + z * (c[n + 11] + z * rest)))
    rest = c[n + 4] + z * (c[n + 5] + z * (c[n + 6] + z * (c[n + 7] + z * rest)))
    return c[n] + z * (c[n + 1] + z * (c[n + 2] + z * (c[n + 3] + z * rest)))
