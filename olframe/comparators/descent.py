"""A smooth function that is known only by its values and its gradient."""

import numpy as np

from olframe.comparators.certificate import Optimum, frank_wolfe_gap
from olframe.errors import UnsuitableError
from olframe.geometry.domains import Domain
from olframe.geometry.vectors import Array
from olframe.protocol.environment import Risk


def minimise_risk(
    risk: Risk, domain: Domain, start: Array, steps: int = 2000, enough: float = 0.0
) -> Optimum:
    """Projected gradient steps of Barzilai and Borwein's length, shortened until they descend.

    It stops early at a gap of `enough`.
    """
    point, step = domain.project(start), 1.0
    value, gradient = risk.values(point[None])[0], risk.gradient(point)
    for _ in range(steps):
        if frank_wolfe_gap(gradient, point, domain) <= max(1e-12 * abs(value), enough):
            break
        for _ in range(60):
            trial = domain.project(point - step * gradient)
            if (lower := risk.values(trial[None])[0]) < value + gradient @ (trial - point) / 1e4:
                break
            step /= 2
        else:
            break
        if np.abs(trial).max() > 1e12:
            raise UnsuitableError("the risk has no minimiser on an unbounded domain")
        move, new = trial - point, risk.gradient(trial)
        bend = move @ (new - gradient)
        point, value, gradient = trial, lower, new
        step = move @ move / bend if bend > 0 else 4 * step
    return Optimum(point, float(value), frank_wolfe_gap(gradient, point, domain))
