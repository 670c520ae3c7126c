"""Convex quadratics over a domain, solved exactly by an active set."""

import numpy as np

from olframe.comparators.certificate import Optimum, charge, frank_wolfe_gap
from olframe.errors import UnsuitableError
from olframe.geometry.domains import Box, Domain, L1Ball, L2Ball, Simplex
from olframe.geometry.vectors import Array

# Added to the Hessian's unit diagonal, so that a singular one can be solved. Repeating a step
# removes the bias.
RIDGE = 1e-13
ACCELERATED_STEPS = 10
FAR_STEPS = 1e2, 1e4, 1e6
"""On an unbounded set, steps this many times the safe one stand in for the extreme point."""


def minimise_quadratic(
    hessian: Array, linear: Array, domain: Domain, start: Array | None = None, penalty: float = 0.0
) -> Optimum:
    """Minimise ½θᵀHθ + ⟨b, θ⟩, plus penalty·‖θ‖₁ on an ℓ1 ball. Its zeros are exact."""
    point = np.zeros(len(linear)) if start is None else start
    if not domain.standard:
        point = _on_any_set(hessian, linear, domain, point)
    elif isinstance(domain, L2Ball):
        point = _on_l2_ball(hessian, linear, domain)
    else:
        point = _ActiveSet(hessian, linear, domain, domain.project(point), penalty).solve()
    gradient = hessian @ point + linear
    free = slice(domain.free if domain.bounded else None)
    if np.any(np.abs(gradient[free]) > 1e-4 * np.abs(linear).max()) and np.abs(point).max() > 1e9:
        raise UnsuitableError("the losses have no minimiser on an unbounded domain")
    value = float(point @ (gradient + linear) / 2) + charge(point, domain, penalty)
    return Optimum(point, value, frank_wolfe_gap(gradient, point, domain, penalty))


def _solve(hessian: Array, right: Array, normal: Array | None = None) -> Array:
    """H⁻¹·right; or, given a normal, the same among the directions orthogonal to it."""
    diagonal, size = hessian.diagonal(), len(right)
    # A flat coordinate, such as the ball's unused norm, must move as freely as any other.
    flattest = min(diagonal[diagonal > 0], default=1.0)
    units = np.where(diagonal > 0, diagonal, flattest) ** -0.5
    scaled = hessian * units * units[:, None]
    scaled.flat[:: size + 1] += RIDGE
    if normal is None:
        return units * np.linalg.solve(scaled, units * right)
    border = units * normal / np.abs(units * normal).max()
    bordered = np.block([[scaled, border[:, None]], [border, 0.0]])
    return units * np.linalg.solve(bordered, np.append(units * right, 0.0))[:size]


def _on_l2_ball(hessian: Array, linear: Array, ball: L2Ball) -> Array:
    """Newton's method on 1/‖θ(λ)‖, which climbs to the multiplier λ from below."""
    bound = np.arange(len(linear)) >= ball.free
    multiplier = 0.0
    for _ in range(100):
        shifted = hessian + np.diag(multiplier * bound)
        point = _solve(shifted, -linear)
        point -= _solve(shifted, shifted @ point + linear)
        norm = np.linalg.norm(inner := point * bound)
        if norm <= ball.radius * (1 + 1e-12):
            break
        multiplier += (norm / ball.radius - 1) * norm**2 / (inner @ _solve(shifted, inner))
    return ball.project(point)


def _on_any_set(hessian: Array, linear: Array, domain: Domain, start: Array) -> Array:
    """Minimise exactly over the hull of a few of the set's points, and add better ones in turn.

    On a polytope this ends at the answer, however badly the Hessian is conditioned.
    """
    if domain.free:
        return _without_free_coordinates(hessian, linear, domain, start)
    point = np.asarray(domain.project(np.array(start, float)), float)
    corners, shares, stalls = point[None], np.ones(1), 0
    sharpest = np.linalg.norm(hessian, 2) or np.abs(linear).max() or 1.0
    for _ in range(100 + 20 * len(point)):
        gradient = hessian @ point + linear
        found = [_accelerated(hessian, linear, domain, point, 1 / sharpest)]
        if domain.bounded:
            found.append(domain.extreme(gradient))
        else:
            found += [domain.project(point - far / sharpest * gradient) for far in FAR_STEPS]
        corners, shares = np.vstack([corners, *found]), np.pad(shares, (0, len(found)))
        edges = corners - point
        shares = _ActiveSet(
            edges @ hessian @ edges.T, edges @ gradient, Simplex(), shares, 0
        ).solve()
        move = (shares := shares / shares.sum()) @ edges
        gain = -move @ (gradient + hessian @ move / 2)
        point, corners, shares = point + move, corners[shares > 0], shares[shares > 0]
        stalls = stalls + 1 if gain <= 1e-15 * np.abs(point) @ np.abs(linear) else 0
        if stalls > 1 or np.abs(point).max() > 1e12:
            break
    return point


def _accelerated(hessian: Array, linear: Array, domain: Domain, point: Array, step: float) -> Array:
    """A few of Nesterov's projected steps, which do well where the set is curved."""
    ahead = point
    for k in range(ACCELERATED_STEPS):
        before, point = point, np.asarray(domain.project(ahead - step * (hessian @ ahead + linear)))
        ahead = point + k / (k + 3) * (point - before)
    return point


def _without_free_coordinates(hessian: Array, linear: Array, domain: Domain, start: Array) -> Array:
    """The best free coordinates are an affine function of the others."""
    free, bound = slice(domain.free), slice(domain.free, None)
    inverse = np.linalg.pinv(hessian[free, free])
    pull = hessian[bound, free] @ inverse
    reduced = (
        hessian[bound, bound] - pull @ hessian[free, bound],
        linear[bound] - pull @ linear[free],
    )
    point = _on_any_set(*reduced, domain.constrained, start[bound])
    return np.append(-inverse @ (linear[free] + hessian[free, bound] @ point), point)


class _ActiveSet:
    """Newton steps on one face of the domain after another.

    On a face each coordinate has an interval, and on the simplex or the ℓ1 ball ⟨signs, θ⟩ is
    fixed too. The ball gets one more coordinate, which takes up the unused norm. A penalty is a
    reward on that one.
    """

    def __init__(
        self, hessian: Array, linear: Array, domain: Domain, start: Array, penalty: float
    ) -> None:
        self.domain, self.dim = domain, len(linear)
        if isinstance(domain, L1Ball):
            hessian, linear = np.pad(hessian, (0, 1)), np.append(linear, -penalty)
            unused = domain.radius - np.abs(start[domain.free :]).sum()
            start = np.append(start, unused * (unused > 1e-12 * domain.radius))
        self.hessian, self.linear, self.point = hessian, linear, start
        self.coupled = isinstance(domain, L1Ball | Simplex)
        self.bound = (np.arange(len(start)) >= domain.free) & domain.bounded
        self.signs = np.where(start < 0, -1.0, 1.0) * self.bound

    def solve(self) -> Array:
        face, settled = self._inside(), 0
        for _ in range(100 + 20 * self.dim):
            gradient = self.hessian @ self.point + self.linear
            if settled:
                entering = self._entering(gradient, face)
                if not len(entering) and settled > 1:
                    break
                face[entering], settled = True, 0 if len(entering) else settled
            settled = settled + 1 if self._step(gradient, face) else 0
        return self.point[: self.dim]

    def _intervals(self) -> tuple[Array, Array]:
        if isinstance(self.domain, Box):
            low, high = self.domain.low, self.domain.high
            return np.where(self.bound, low, -np.inf), np.where(self.bound, high, np.inf)
        return np.where(self.signs > 0, 0.0, -np.inf), np.where(self.signs < 0, 0.0, np.inf)

    def _inside(self) -> Array:
        low, high = self._intervals()
        return (low < self.point) & (self.point < high)

    def _entering(self, gradient: Array, face: Array) -> Array:
        """The coordinates off the face that would gain most by leaving their bound."""
        if isinstance(self.domain, L1Ball):
            asleep = np.flatnonzero(~face[:-1])
            self.signs[asleep] = np.where(gradient[asleep] > 0, -1.0, 1.0)
        if self.coupled:
            slopes, shares = self.signs * gradient, self.signs * self.point
            gains = slopes @ shares / shares.sum() - slopes
        else:
            gains = np.where(self.point <= self._intervals()[0], -gradient, gradient)
        rounding = 1e-13 * (np.abs(self.linear) + np.abs(gradient - self.linear))
        candidates = np.flatnonzero(~face & (gains > rounding + 1e-3 * rounding.max()))
        return candidates[np.argsort(-gains[candidates], kind="stable")[: 4 + face.sum() // 2]]

    def _step(self, gradient: Array, face: Array) -> bool:
        """Move towards the face's minimiser, dropping from `face` what stops at a bound.

        True if the minimiser was reached.
        """
        at = np.flatnonzero(face)
        if self.coupled and not len(at):  # Only rounding or overflow can take all the mass away.
            raise UnsuitableError("the numbers differ too much in size for the solver")
        low, high = (ends[at] for ends in self._intervals())
        here, hessian, signs = self.point[at], self.hessian[np.ix_(at, at)], self.signs[at]
        move = _solve(hessian, -gradient[at], signs if self.coupled else None)
        ends = np.where(move < 0, low, high)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            room = np.where(move == 0, np.inf, (ends - here) / move)
        shortest = room.min(initial=np.inf)
        if shortest >= 1:
            self.point[at] = here + move
            return True
        if shortest <= 0:
            face[at[room <= 0]] = False
            return False
        # A longer step, bent back onto the face, can settle many coordinates at once.
        trials = [np.where(room == shortest, ends, here + shortest * move)]
        for length in (length for length in (1, 1 / 2, 1 / 4, 1 / 16) if length > shortest):
            trials.append(self._onto_face(here + length * move, signs, low, high))
        moves = np.array(trials) - here
        best = np.argmin(moves @ gradient[at] + np.einsum("ij,ij->i", moves @ hessian, moves) / 2)
        self.point[at] = np.clip(trials[best], low, high)
        face[:] = self._inside()
        return False

    def _onto_face(self, point: Array, signs: Array, low: Array, high: Array) -> Array:
        if not self.coupled:
            return np.clip(point, low, high)
        mass, bound = self.domain.region.high, signs != 0
        point[bound] = signs[bound] * mass * Simplex().project((signs * point)[bound] / mass)
        return point
