"""An intercept for a learner whose analysis needs every coordinate bounded."""

from typing import Any, NamedTuple

import olframe
from olframe import Array
from olframe_learners.parts.newton import ScalarNewton, scalar_newton


@olframe.compiled
class InterceptApart(NamedTuple):
    """Learns the intercept itself. `inner` sees its feature as 0, and must leave its θ₀ at 0."""

    inner: Any
    wanted: bool
    newton: ScalarNewton
    intercept: Any

    def predict(self, row: olframe.Row, note: Array) -> float:
        return self.inner.predict(row, note) + self.intercept.value

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        # Hiding the constant in place keeps a sparse row sparse.
        olframe.fill(row.values[: int(self.wanted)], 0.0)
        paused = self.inner.update(row, feedback.shifted(self.intercept.value))
        if self.wanted:
            row.values[0] = 1.0
            self.intercept.value += self.newton.step(feedback, 1.0, 0.0)
        return paused

    def iterate(self, out: Array) -> None:
        self.inner.iterate(out)
        out[0] += self.intercept.value


def intercept_apart(inner: Any, wanted: bool) -> InterceptApart:
    return InterceptApart(inner, bool(wanted), scalar_newton(), olframe.scalars(value=0.0))
