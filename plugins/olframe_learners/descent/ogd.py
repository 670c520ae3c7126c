"""Online gradient descent."""

import math
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array


@attrs.frozen
class OGD(olframe.Learner):
    """Projected online gradient descent (Zinkevich, 2003): θ ← Π(θ − η_t·g).

    By default η_t = step / √Σ‖g_s‖², which needs no bound on the gradients. A round costs
    O(non-zeros) on R^d, and O(d) where it must project.
    """

    step: float | None = olframe.positive(None)
    """By default the domain's diameter over √2, or 1 on R^d."""
    schedule: Literal["adaptive", "sqrt", "inverse", "constant"] = "adaptive"
    """Divide the step by √Σ‖g_s‖², by √(t + offset), by t + offset, or by nothing."""
    offset: float = olframe.between(0, math.inf, 0.0)

    def __attrs_post_init__(self) -> None:
        if self.offset and self.schedule not in ("sqrt", "inverse"):
            raise olframe.InputError("offset belongs to the schedules sqrt and inverse")

    def skips_zeros(self, game: olframe.Game) -> bool:
        return game.domain.is_a(olframe.Everywhere)

    def regret_bound(self, game: olframe.Game, rounds: Array) -> Array | None:
        """D²/(2η_T) + Σ η_t·‖g_t‖²/2 for a diameter D, with every gradient at its largest."""
        measured = game.domain.bounded and game.domain.knows_diameter and not game.intercept
        if not (game.gradient_bound and measured):
            return None
        step, size = self._step(game), game.gradient_bound * math.sqrt(game.dim)
        travel = game.domain.diameter(game.dim) ** 2 / (2 * step)
        return {
            "adaptive": (travel + step) * size * np.sqrt(rounds),
            "sqrt": travel * np.sqrt(rounds + self.offset) + step * size**2 * np.sqrt(rounds),
            "constant": travel + step * size**2 * rounds / 2,
        }.get(self.schedule)

    def _step(self, game: olframe.Game) -> float:
        return self.step or (game.domain.diameter(game.dim) / 2**0.5 if game.domain.bounded else 1)

    def initial_state(self, game: olframe.Game) -> "Descent":
        schedule = ("adaptive", "sqrt", "inverse", "constant").index(self.schedule)
        theta, seen = game.domain.centre(game.dim), olframe.scalars(clock=float(self.offset))
        return Descent(theta, seen, float(self._step(game)), schedule, game.domain.region)


ADAPTIVE, SQRT, INVERSE, CONSTANT = range(4)


@olframe.compiled
class Descent(NamedTuple):
    theta: Array
    seen: Any
    step: float
    schedule: int
    region: olframe.Region

    def predict(self, row: olframe.Row, note: Array) -> float:
        return row.dot(self.theta)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        slope, seen = feedback.slope(), self.seen
        adaptive = self.schedule == ADAPTIVE
        seen.clock += slope**2 * olframe.dot(row.values, row.values) if adaptive else 1.0
        if seen.clock > 1e-300:
            # 1/√c is taken as √c/c: the root and the quotient are then worked out together.
            move = self.step * slope / (1.0 if self.schedule == CONSTANT else seen.clock)
            root = math.sqrt(seen.clock) if self.schedule <= SQRT else 1.0
            row.add_to(self.theta, -move * root)
            self.region.project(self.theta)
        return False

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.theta, 1.0)
