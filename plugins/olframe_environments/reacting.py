"""Games in which the loss is any convex function, picked after the play is seen."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_environments.drawing import MAX_DIM, OnDomain, batches, signs


def _no_draws(seed: int) -> Any:
    return batches(seed, 1, lambda _, rounds: olframe.Batch(np.empty((len(rounds), 0))))


@attrs.frozen(kw_only=True)
class StronglyConvex(olframe.Environment):
    """The loss is ‖θ − z‖², where z runs from the play: z = c − shake·sign(θ − c).

    The centre c is sparse and lies on the unit ℓ1 sphere, so the leader is nearly sparse too. This
    is the setting of Theorem 3.3 in Gaillard & Wintenberger (2018). Nothing in it is random.
    """

    dim: int = olframe.between(1, MAX_DIM, 200)
    sparsity: int = olframe.positive(5)
    """c's non-zeros alternate in sign and fall evenly: 0.3, −0.25, 0.2, −0.15, 0.1 by default."""
    shake: float = olframe.between(0, math.inf, 0.1)

    def open(self, seed: int) -> olframe.World:
        if self.sparsity > self.dim:
            raise olframe.InputError(f"sparsity={self.sparsity} is more than dim={self.dim}")
        sizes, centre = np.linspace(3, 1, self.sparsity), np.zeros(self.dim)
        centre[: self.sparsity] = sizes / sizes.sum() * (-1) ** np.arange(self.sparsity)
        bound, ball = 2 * (2 + centre[0] + self.shake), olframe.L1Ball(1)
        game = olframe.Game(
            dim=self.dim, domain=ball, reacting=True, gradient_bound=bound, strong_convexity=2.0
        )
        opponent = _Fleeing(centre, self.shake, np.zeros(self.dim), olframe.scalars(rounds=0))

        def hindsight() -> float:
            rounds = opponent.seen.rounds
            mean_shift = opponent.shifts / rounds
            miss = ball.project(centre + mean_shift) - centre - mean_shift
            return rounds * (miss @ miss + self.dim * self.shake**2 - mean_shift @ mean_shift)

        return olframe.World(
            game, _no_draws(seed), truth=centre, opponent=opponent, hindsight=hindsight
        )


@olframe.compiled
class _Fleeing(NamedTuple):
    centre: Array
    shake: float
    shifts: Array
    seen: Any

    def reveal(self, theta: Array, draw: Array, gradient: Array) -> float:
        self.seen.rounds += 1
        for j in range(len(theta)):
            away = theta[j] - self.centre[j]
            shift = -self.shake if away > 0 else self.shake
            self.shifts[j] += shift
            gradient[j] = 2 * (away - shift)
        return olframe.dot(gradient, gradient) / 4


@attrs.frozen(kw_only=True)
class Acute(OnDomain):
    """The fixed loss ‖θ − c‖₂, which is acutely convex on a bounded set and not strongly convex.

    Definition 4 of Cutkosky & Boahen (2017). The centre c is a random point of the domain.
    """

    distance: float = olframe.positive(0.5)
    """‖c‖₂, before c is projected on the domain."""

    def open(self, seed: int) -> olframe.World:
        direction, domain = np.random.default_rng(seed).normal(size=self.dim), self.chosen_domain()
        cone = _Cone(domain.project(self.distance * direction / np.linalg.norm(direction)))
        game = olframe.Game(dim=self.dim, domain=domain, reacting=True, gradient_bound=1.0)
        known: dict[str, Any] = {"risk": cone, "best": cone.centre, "truth": cone.centre}
        return olframe.World(game, _no_draws(seed), opponent=cone, hindsight=lambda: 0.0, **known)


@olframe.compiled
class _Cone(NamedTuple):
    centre: Array

    def reveal(self, theta: Array, draw: Array, gradient: Array) -> float:
        for j in range(len(theta)):
            gradient[j] = theta[j] - self.centre[j]
        distance = math.sqrt(olframe.dot(gradient, gradient))
        olframe.rescale(gradient, 1 / distance if distance > 1e-100 else 0.0)
        return distance

    def values(self, points: Array) -> Array:
        return np.linalg.norm(points - self.centre, axis=1)

    def gradient(self, point: Array) -> Array:
        return (point - self.centre) / (np.linalg.norm(point - self.centre) or 1.0)


@attrs.frozen(kw_only=True)
class Adversary(OnDomain):
    """Linear losses that punish the play: each coordinate's gradient has the sign of its offset.

    The offset is from the domain's centre. Following the leader loses at a linear rate here.
    """

    bias: float = olframe.between(-1, 1, 0.0)
    """Added to every coordinate, so that staying at the centre has linear regret too."""

    def open(self, seed: int) -> olframe.World:
        domain, bound = self.chosen_domain(), 1 + abs(self.bias)
        game = olframe.Game(dim=self.dim, domain=domain, reacting=True, gradient_bound=bound)
        opponent = _Punishing(domain.centre(self.dim), self.bias, np.zeros(self.dim))

        def draw(generator: np.random.Generator, rounds: Array) -> olframe.Batch:
            return olframe.Batch(signs(generator, (len(rounds), 1)))

        def hindsight() -> float:
            return float(opponent.total @ domain.extreme(opponent.total))

        known = hindsight if domain.bounded else None
        return olframe.World(game, batches(seed, 1, draw), opponent=opponent, hindsight=known)


@olframe.compiled
class _Punishing(NamedTuple):
    centre: Array
    bias: float
    total: Array

    def reveal(self, theta: Array, draw: Array, gradient: Array) -> float:
        for j in range(len(theta)):
            # Ties alternate from a random sign, so that the coordinates do not move as one.
            tie = draw[0] if j % 2 else -draw[0]
            offset = theta[j] - self.centre[j]
            gradient[j] = self.bias + (math.copysign(1.0, offset) if abs(offset) > 1e-15 else tie)
            self.total[j] += gradient[j]
        return olframe.dot(gradient, theta)
