"""Any convex function, smooth or not, that is known only by its values and subgradients."""

from collections.abc import Callable

import numpy as np

from olframe.comparators.certificate import Optimum, frank_wolfe_gap
from olframe.comparators.descent import minimise_risk
from olframe.errors import UnsuitableError
from olframe.geometry.domains import Domain
from olframe.geometry.vectors import Array

Tangent = Callable[[Array], tuple[float, Array]]
"""From a point to the function's value and a subgradient there."""

TOLERANCE = 1e-8
DESCENT_STEPS, MAX_CUTS = 100, 500
LEVEL = 0.3
"""Each cut aims this share of the way from the lower bound up to the best value."""


class _Stalled(Exception):
    """Descent has used up its calls, as it does when it creeps along a kink."""


class _Tangents:
    """The function as a `Risk`. It keeps every tangent, since each is dear."""

    def __init__(self, tangent: Tangent) -> None:
        self._tangent = tangent
        self.known: dict[bytes, tuple[Array, float, Array]] = {}

    def at(self, point: Array) -> tuple[Array, float, Array]:
        if (key := point.tobytes()) not in self.known:
            self.known[key] = point, *self._tangent(point)
        return self.known[key]

    def lowest(self) -> tuple[Array, float, Array]:
        return min(self.known.values(), key=lambda each: each[1])

    def values(self, points: Array) -> Array:
        if len(self.known) > DESCENT_STEPS:
            raise _Stalled
        return np.array([self.at(point)[1] for point in points])

    def gradient(self, point: Array) -> Array:
        return self.at(point)[2]


def minimise_convex(tangent: Tangent, domain: Domain, start: Array) -> Optimum:
    """Gradient descent, which is enough for a smooth function; and then the level method."""
    tangents = _Tangents(tangent)
    point, value, gradient = tangents.at(np.asarray(domain.project(np.array(start, float))))
    enough = TOLERANCE * (abs(value) + frank_wolfe_gap(gradient, point, domain))
    try:
        found = minimise_risk(tangents, domain, point, enough=enough)
        if found.gap <= enough:
            return found
    except _Stalled:
        pass
    return _level_method(tangents, domain, enough)


def _level_method(tangents: _Tangents, domain: Domain, enough: float) -> Optimum:
    """Try the point nearest to the last one at which every tangent is below a level.

    Where that point is outside the domain, its projection is tried. The tangent there is then
    tilted along the normal, so that it still lies below the function on the domain.
    """
    planes = [(slope, value - slope @ point) for point, value, slope in tangents.known.values()]
    wanted = tangents.lowest()[0]
    width = 2 * domain.diameter(len(wanted))
    for _ in range(MAX_CUTS):
        best, least, _ = tangents.lowest()
        if np.abs(best).max() > 1e12:
            raise UnsuitableError("the losses have no minimiser on an unbounded domain")
        reach = 1 + np.abs(best)
        if domain.bounded:
            reach[domain.free :] = width
        # In these units the box is [−1, 1]^d, and the best value is 0.
        slopes = np.array([slope for slope, _ in planes])
        heights = np.array([offset for _, offset in planes]) + slopes @ best - least
        gap, deepest = _depth(slopes * reach, heights)
        if gap <= enough:
            break
        last = np.clip((wanted - best) / reach, -1, 1)
        step = _nearest_below(slopes * reach, heights + (1 - LEVEL) * gap, last, deepest)
        wanted = best + reach * step
        point, value, slope = tangents.at(np.asarray(domain.project(wanted.copy()), float))
        if np.abs((normal := wanted - point) / reach).max() > 1e-12:
            slope = slope + normal * max(least - value - slope @ normal, 0) / (normal @ normal)
        planes.append((slope, value - slope @ point))
    return Optimum(best, float(least), gap)


def _depth(slopes: Array, heights: Array) -> tuple[float, Array]:
    """How far below 0 the highest of the planes can be in the box, and where."""
    from scipy.optimize import linprog

    count, dim = slopes.shape
    unit = 1e-4 * np.abs(slopes).max() or 1.0
    rows, bounds = np.column_stack([slopes / unit, -np.ones(count)]), [(-1, 1)] * dim
    cost = np.append(np.zeros(dim), 1.0)
    solved = linprog(cost, rows, -heights / unit, bounds=[*bounds, (None, None)])
    if not solved.success:
        raise UnsuitableError(f"the solver's linear programme failed: {solved.message}")
    # Any mix of the planes gives a true bound, whatever the programme's tolerance was.
    shares = np.maximum(-solved.ineqlin.marginals, 0)
    shares /= shares.sum()
    return max(float(np.abs(shares @ slopes).sum() - shares @ heights), 0.0), solved.x[:dim]


def _nearest_below(slopes: Array, heights: Array, point: Array, otherwise: Array) -> Array:
    """Project on the part of the box where no plane is above 0, by non-negative least squares."""
    from scipy.optimize import nnls

    sides = np.eye(len(point))
    normals = np.vstack([slopes, sides, -sides])
    excess = normals @ point + np.append(heights, -np.ones(2 * len(point)))
    lengths = np.linalg.norm(normals, axis=1) + 1e-300
    unit = (excess / lengths).max()
    if not unit > 0:
        return otherwise
    system, target = np.vstack([-normals.T, excess / unit]) / lengths, np.append(0 * point, 1.0)
    try:
        residual = system @ nnls(system, target, maxiter=30 * len(lengths))[0] - target
    except RuntimeError:
        return otherwise
    return point - unit * residual[:-1] / residual[-1] if residual[-1] < -1e-12 else otherwise
