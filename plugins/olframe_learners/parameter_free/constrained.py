"""The reduction from any domain to R^d."""

from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array


@attrs.frozen
class Constrained(olframe.Learner):
    """Puts a learner made for R^d on any domain, with no more regret than it has there.

    The learner proposes z, and the play is its projection x. With n the unit vector from x to z,
    the learner is shown the gradient g + max(0, −⟨g, n⟩)·n, so it gains nothing by going further
    out. Proposals are measured from the domain's point nearest to 0, and on the simplex gradients
    are centred. A round costs O(d) on sparse rows too. Cutkosky & Orabona (2018), in the form of
    Cutkosky (2020).
    """

    learner: olframe.Learner = attrs.field(factory=lambda: olframe.resolve("learners", "kt"))
    """Any learner that needs only gradients."""

    def skips_zeros(self, game: olframe.Game) -> bool:
        return False

    def initial_state(self, game: olframe.Game) -> "Confinement":
        free = olframe.Game(dim=game.dim, horizon=game.horizon, seed=game.seed, stream=game.stream)
        return Confinement(
            inner=olframe.make_state(self.learner, free),
            region=game.domain.region,
            simplex=game.domain.is_a(olframe.Simplex),
            origin=game.domain.centre(game.dim),
            scratch_current=np.zeros(1, bool),
            scratch_theta=np.zeros(game.dim),
            scratch_outward=np.zeros(game.dim),
            scratch_gradient=np.zeros(game.dim),
            scratch_note=np.zeros(self.learner.note_size(free)),
        )


class Unconstrained(olframe.Learner):
    """A learner made for R^d, which is `constrained` on any other domain."""

    def free_state(self, game: olframe.Game) -> Any:
        """A new state for a game on R^d."""
        raise NotImplementedError

    def skips_zeros(self, game: olframe.Game) -> bool:
        return game.domain.is_a(olframe.Everywhere)

    def initial_state(self, game: olframe.Game) -> Any:
        if game.domain.is_a(olframe.Everywhere):
            return self.free_state(game)
        return Constrained(self).initial_state(game)


@olframe.compiled
class Confinement(NamedTuple):
    """The play is worked out by `predict` or `iterate`, as `refresh` may yet move the proposal."""

    inner: Any
    region: olframe.Region
    simplex: bool
    origin: Array
    scratch_current: Array
    scratch_theta: Array
    scratch_outward: Array
    scratch_gradient: Array
    scratch_note: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        self.settle()
        return row.dot(self.scratch_theta)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        gradient, outward = self.scratch_gradient, self.scratch_outward
        olframe.fill(gradient, 0.0)
        row.add_to(gradient, feedback.slope())
        if self.simplex:
            _centre(gradient[self.region.free :])
        # A distance of rounding size has no direction.
        distance = olframe.largest_magnitude(outward)
        if distance > 1e-12 * olframe.largest_magnitude(self.scratch_theta[self.region.free :]):
            olframe.rescale(outward, 1 / distance)
            pull = max(-olframe.dot(gradient, outward), 0.0)
            olframe.add_scaled(gradient, outward, pull / olframe.dot(outward, outward))
        self.scratch_current[0] = False
        shown, note = olframe.full_row(gradient), self.scratch_note
        own = self.inner.predict(shown, note)
        linear = feedback.linear(own).loss
        return self.inner.update(shown, olframe.Feedback(own, 1.0, 1.0, note, note, linear, 0.0))

    def iterate(self, out: Array) -> None:
        self.settle()
        olframe.assign(out, self.scratch_theta, 1.0)

    def settle(self) -> None:
        if not self.scratch_current[0]:
            self.inner.iterate(self.scratch_outward)
            olframe.add_scaled(self.scratch_outward, self.origin, 1.0)
            olframe.assign(self.scratch_theta, self.scratch_outward, 1.0)
            self.region.project(self.scratch_theta)
            olframe.add_scaled(self.scratch_outward, self.scratch_theta, -1.0)
            self.scratch_current[0] = True

    def inherit(self, old: "Confinement") -> "Confinement":
        """The origin moves with the dimension: a new expert is proposed with weight 1/K."""
        return olframe.overlay(self, old._replace(origin=self.origin))


@olframe.kernel
def _centre(values: Array) -> None:
    # Measured from the first, equal values become exact zeros.
    first = values[0] if len(values) else 0.0
    for j in range(len(values)):
        values[j] -= first
    mean = olframe.total(values) / len(values)
    for j in range(len(values)):
        values[j] -= mean
