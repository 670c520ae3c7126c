"""Algorithm 1 of Cutkosky & Boahen, with and without its momentum."""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.freerex.constants import FreeRexConstants, Tuned
from olframe_learners.parts.norms import l2_norm
from olframe_learners.parts.roots import falling_root


@attrs.frozen(kw_only=True)
class FreeRex(Tuned):
    """Follows the regularised leader with no bound on the gradients or on the comparator.

    With G the sum of the gradients and L the largest of their norms, q ← max(q + 2‖g‖², L‖G‖) and
    a ← max(a, q/L²). On R^d it plays w = −G/(a‖G‖)·(exp(‖G‖/(k√q)) − 1). On any other domain it
    plays the exact minimiser of the same objective. Cutkosky & Boahen (2017).

    By default a follows √q/L instead. That paper's bounds need momentum, which this learner lacks.
    """

    momentum: ClassVar[bool] = False

    def initial_state(self, game: olframe.Game) -> "FreeRexState":
        start = game.domain.centre(game.dim)
        seen = olframe.scalars(largest=0.0, curvature=0.0, sharpness=0.0, mass=1.0)
        diameter = math.inf if game.domain.free else game.domain.diameter(game.dim)
        settings = self.constants(), self.momentum, game.domain.region, float(diameter)
        return FreeRexState(start, start.copy(), np.zeros(game.dim), seen, *settings)


@attrs.frozen(kw_only=True)
class FreeRexMomentum(FreeRex):
    """FreeRex, centred on its own past plays, which speeds it up on acutely convex losses.

    The centre is w̄ = Σ‖g_s‖·w_s / (1 + Σ‖g_s‖). Algorithm 1 of Cutkosky & Boahen (2017).

    The default has no proven rate. Under `tuning=paper`, on a bounded domain that contains 0, the
    regret is of order √T up to logarithms, and a power of ln T on acutely convex losses.
    """

    momentum = True

    def regret_bound(self, game: olframe.Game, rounds: Array) -> Array | None:
        """Corollary 2, with every gradient and every distance as large as it may be."""
        printed = self.constants() == Tuned(tuning="paper").constants()
        domain = game.domain
        measured = domain.bounded and domain.knows_diameter and not game.intercept
        bounded = measured and domain.contains(np.zeros(game.dim))
        if not (printed and bounded and game.gradient_bound):
            return None
        size, width = game.gradient_bound * math.sqrt(game.dim), domain.diameter(game.dim)
        reach = width * np.log(2 * width * rounds + 1)
        main = 2 * np.sqrt(5 * size * (1 + size * rounds)) * reach * (2 + np.log(rounds))
        return main + size * (405 + 2 * width + 3 * math.sqrt(2 * size) * reach)


@olframe.compiled
class FreeRexState(NamedTuple):
    theta: Array
    centre: Array
    gradient_sum: Array
    seen: Any
    constants: FreeRexConstants
    momentum: bool
    region: olframe.Region
    diameter: float

    def predict(self, row: olframe.Row, note: Array) -> float:
        return row.dot(self.theta)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, constants, slope = self.seen, self.constants, feedback.slope()
        size = abs(slope) * l2_norm(row.values)
        if size < 1e-150:
            return False
        if seen.largest == 0 and constants.scale_free:
            seen.mass = size
        row.add_to(self.gradient_sum, slope)
        pull = l2_norm(self.gradient_sum)
        seen.largest = max(seen.largest, size)
        seen.curvature = max(seen.curvature + 2 * size**2, seen.largest * pull)
        seen.sharpness = max(seen.sharpness, constants.sharpness(seen.curvature, seen.largest))
        if self.momentum:
            seen.mass += size
            olframe.rescale(self.centre, 1 - size / seen.mass)
            olframe.add_scaled(self.centre, self.theta, size / seen.mass)
        distance = constants.distance(pull, seen.curvature, seen.sharpness)
        step = distance / pull if distance > 0 else 0.0
        if self.region.constrains() and step > 0:
            # The step that balances a move of 0 is too short, and one of the diameter too long.
            step = min(step, self.balancing_step(min(distance, self.diameter)))
            step = math.exp(falling_root(self, math.log(self.balancing_step(0.0)), math.log(step)))
        self.move(step)
        return False

    def move(self, step: float) -> None:
        """Play Π(w̄ − step·G). For the right step, that is the constrained minimiser."""
        for j in range(len(self.theta)):
            self.theta[j] = self.centre[j] - step * self.gradient_sum[j]
        self.region.project(self.theta)

    def balancing_step(self, distance: float) -> float:
        """The step at which the regulariser, at this distance from w̄, balances the gradients."""
        seen = self.seen
        distance = max(distance, 1e-20 / seen.sharpness)
        return distance / self.constants.resistance(distance, seen.curvature, seen.sharpness)

    def excess(self, log_step: float) -> float:
        self.move(math.exp(log_step))
        distance = math.sqrt(_squared_distance(self.theta, self.centre))
        return math.log(self.balancing_step(distance)) - log_step

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.theta, 1.0)


@olframe.kernel(reorder=True)
def _squared_distance(left: Array, right: Array) -> float:
    result = 0.0
    for j in range(len(left)):
        result += (left[j] - right[j]) ** 2
    return result
