"""An answer, and how far from the best it can be."""

from typing import NamedTuple

import numpy as np

from olframe.arrays import Array
from olframe.domains import Domain


class Optimum(NamedTuple):
    """No point of the domain has a value below `value − gap`.

    On an unconstrained coordinate that covers the points within 1 + |θ_j| of the answer.
    """

    point: Array
    value: float
    gap: float


def frank_wolfe_gap(gradient: Array, point: Array, domain: Domain) -> float:
    """The most by which the tangent at `point` falls over the domain."""
    free = domain.free if domain.bounded else len(point)
    fall = np.abs(gradient[:free]) @ (1 + np.abs(point[:free]))
    if free < len(point):
        fall += gradient[free:] @ (point - domain.extreme(gradient))[free:]
    return max(float(fall), 0.0)
