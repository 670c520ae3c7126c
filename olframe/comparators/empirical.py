"""The sum of a loss over rows, minimised by Newton's method."""

from typing import Any

import numpy as np

from olframe.comparators.certificate import Optimum, charge, frank_wolfe_gap
from olframe.comparators.design import Design
from olframe.comparators.quadratic import minimise_quadratic
from olframe.comparators.smoothing import Kinked, Smooth
from olframe.errors import UnsuitableError
from olframe.geometry.domains import Domain, Everywhere, L1Ball, Simplex
from olframe.geometry.vectors import Array
from olframe.protocol.loss import Loss

MAX_COLUMNS = 2000
"""The most coordinates that may be non-zero at once, since each step holds their Hessian."""
TOLERANCE = 1e-9
FEW_COLUMNS = 32


def minimise(
    loss: Loss,
    x: Any,
    y: Array,
    domain: Domain,
    weights: Array | None = None,
    start: Array | None = None,
    penalty: float = 0.0,
) -> Optimum:
    """Minimise Σ weights·loss(⟨θ, x⟩, y), for rows that are an array or a SciPy sparse matrix.

    On an ℓ1 ball, penalty·‖θ‖₁ may be added.

    >>> import olframe
    >>> square = olframe.resolve("losses", "square")
    >>> minimise(square, np.eye(2), np.array([2.0, 0.5]), L1Ball(1)).point.round(9).tolist()
    [1.0, 0.0]
    """
    if not isinstance(x, Design):
        x = Design(_sparse_array(x) if hasattr(x, "tocsr") else np.asarray(x, float))
    y = np.asarray(y, float)
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    if loss.linear and not penalty:
        return minimise_linear(x.weigh(weights * y), domain)
    point = np.zeros(x.width) if start is None else np.pad(start, (0, x.width - len(start)))
    if x.width <= FEW_COLUMNS or not domain.is_a(L1Ball, Simplex):
        return _newton(loss, x, y, domain, weights, point, start is not None, penalty)[0]
    return _on_working_sets(loss, x, y, domain, weights, point, start is not None, penalty)


def kinked_effort(rows: float, numbers: float, used: int) -> float:
    """About how many operations `minimise` takes under a loss with a kink.

    The rows hold so many numbers, and `used` coordinates of the answer are not 0.
    """
    return 1e7 + 100 * numbers + 3 * min(rows * used, numbers) * used + 25.0 * used**3


def minimise_linear(gradient: Array, domain: Domain) -> Optimum:
    if not (domain.bounded or domain.is_a(Everywhere)):
        return minimise_quadratic(np.zeros((len(gradient),) * 2), gradient, domain)
    if gradient[: domain.free if domain.bounded else None].any():
        raise UnsuitableError("linear losses have no minimiser on an unbounded domain")
    point = domain.extreme(gradient)
    return Optimum(point, float(gradient @ point), 0.0)


def _sparse_array(x: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array(x, dtype=float)


def _on_working_sets(
    loss: Loss,
    x: Design,
    y: Array,
    domain: Domain,
    weights: Array,
    point: Array,
    warm: bool,
    penalty: float,
) -> Optimum:
    """Solve on the non-zeros and the steepest other columns, until no other one is steeper."""
    with np.errstate(all="ignore"):
        gradient = x.weigh(weights * loss.slope(x.times(point), y))
    if not np.isfinite(gradient).all():  # A loss such as −ln ŷ has no slope at 0.
        point = domain.project(point)
        gradient = x.weigh(weights * loss.slope(x.times(point), y))
    chosen = (point != 0) | (np.arange(x.width) < domain.free)
    while True:
        steepness = np.abs(gradient) if isinstance(domain, L1Ball) else -gradient
        steepest = np.argsort(np.where(chosen, np.inf, -steepness), kind="stable")
        chosen[steepest[: max(FEW_COLUMNS, chosen.sum())]] = True
        at = np.flatnonzero(chosen)
        found, slopes = _newton(loss, x.columns(at), y, domain, weights, point[at], warm, penalty)
        point[at], gradient, warm = found.point, x.weigh(slopes), True
        lost = frank_wolfe_gap(gradient, point, domain, penalty)
        lost -= frank_wolfe_gap(gradient[at], found.point, domain, penalty)
        if lost <= TOLERANCE * abs(found.value) or chosen.all():
            return Optimum(point, found.value, found.gap + max(lost, 0.0))


def _tried(model: Smooth, predictions: Array) -> float:
    """A trial step may leave the range in which the loss is defined."""
    with np.errstate(all="ignore"):
        value = model.smoothed(predictions)
    return np.inf if np.isnan(value) else value


def _newton(
    loss: Loss,
    x: Design,
    y: Array,
    domain: Domain,
    weights: Array,
    point: Array,
    warm: bool,
    penalty: float,
) -> tuple[Optimum, Array]:
    """The answer, and the rows' slopes from which its certificate was made."""
    if x.width > MAX_COLUMNS:
        raise UnsuitableError(f"the solver holds at most {MAX_COLUMNS:,} non-zero coordinates")
    point = domain.project(point)
    predictions = x.times(point)
    kind = Smooth if loss.kink(y) is None else Kinked
    model = kind(loss, y, weights, predictions, warm)
    # A loss that can reach 0 has no scale of its own at the end.
    with np.errstate(all="ignore"):
        at_zero, at_start = model.exact(0 * predictions), model.exact(predictions)
    if not np.isfinite(at_start):
        raise UnsuitableError("the loss is not finite at the point from which the solver starts")
    floor = 1e-6 * abs(at_zero if np.isfinite(at_zero) else at_start)
    bound, stalls = (-np.inf, predictions), 0
    for _ in range(200):
        slopes, curvatures = model.expand(predictions)
        gradient, hessian = x.weigh(slopes), x.gram(curvatures)
        target = minimise_quadratic(
            hessian, gradient - hessian @ point, domain, point, penalty
        ).point
        move = x.times(target - point)
        rise = charge(target, domain, penalty) - charge(point, domain, penalty)
        gain, before, length = -float(slopes @ move) - rise, model.smoothed(predictions), 1.0
        while _tried(model, predictions + length * move) > before - length * (gain / 10 + rise):
            length /= 2
            # Where the loss is nearly flat, as far out on a logistic tail, the move is vast.
            if length * max(np.abs(move).max(), 1.0) < 1e-10:
                break
        point, predictions = point + length * (target - point), predictions + length * move
        value = model.exact(predictions) + charge(point, domain, penalty)
        slopes, slack = model.minorants(predictions, move, gain)
        lower = value - slack - frank_wolfe_gap(x.weigh(slopes), point, domain, penalty)
        bound = max(bound, (lower, slopes), key=lambda pair: pair[0])
        enough = TOLERANCE * (abs(value) + floor)
        stalls += max(gain, slack) <= enough
        if value - bound[0] <= enough or stalls > 2:
            break
    if loss.binary and kind is Smooth and not domain.bounded and value < floor:
        raise UnsuitableError("the classes are separable, so the loss has no minimiser")
    return Optimum(point, value, max(value - bound[0], 0.0)), bound[1]
