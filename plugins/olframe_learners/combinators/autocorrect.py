"""A correction from the latest errors."""

from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.combinators.wrapper import Wrapper, bias_of
from olframe_learners.parts.constants import AUTOCORRECT_PRIOR, ERROR_MEMORIES, HUBER, OCTAVES
from olframe_learners.parts.forecasts import require_experts, target_of
from olframe_learners.parts.gaussian import Gaussian
from olframe_learners.parts.horizon_rule import octave_of
from olframe_learners.parts.recent import recent

INNER, OCTAVE, INPUTS = range(3)
COUNT = len(ERROR_MEMORIES) + 1
"""The inputs are the mean errors, and then the last label's distance from the forecast."""


@attrs.frozen
class Autocorrect(Wrapper):
    """Adds to a learner's forecast what its latest errors, and the last label, say of the next.

    Each octave of horizons (1, 2, 3 to 4, 5 to 8, …) has its own least-squares fit,
    which starts at no correction.
    """

    own_notes = INPUTS + COUNT

    def check(self, game: olframe.Game) -> None:
        require_experts(game)
        super().check(game)

    def initial_state(self, game: olframe.Game) -> "ErrorModel":
        room = olframe.padded(COUNT)
        return ErrorModel(
            olframe.make_state(self.learner, game),
            np.zeros((OCTAVES, room)),
            np.tile(np.eye(COUNT, room) / AUTOCORRECT_PRIOR, (OCTAVES, 1, 1)),
            np.zeros(len(ERROR_MEMORIES)),
            game.loss.binary,
            olframe.scalars(rounds=0.0, error=0.0, last_label=0.0, distance=0.0),
            olframe.zeros(2, room),
        )


@olframe.compiled
class ErrorModel(NamedTuple):
    inner: Any
    means: Array
    covariances: Array
    errors: Array
    binary: bool
    seen: Any
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        seen, octave = self.seen, octave_of(row.ahead)
        note[INNER], note[OCTAVE] = self.inner.predict(row, note[INPUTS + COUNT :]), octave
        olframe.assign(note[INPUTS:], self.errors, 1.0)
        distance, reach = seen.last_label - note[INNER], HUBER * seen.distance
        note[INPUTS + COUNT - 1] = min(max(distance, -reach), reach)
        if row.ahead == np.inf:
            return note[INNER]
        return note[INNER] + olframe.dot(note[INPUTS : INPUTS + COUNT], self.means[octave])

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, issued, label = self.seen, feedback.issued, target_of(feedback, self.binary)
        forecast, octave = feedback.note[INNER], min(max(int(issued[OCTAVE]), 0), OCTAVES - 1)
        seen.rounds += 1
        error = self.tamed(label - forecast, seen.error)
        seen.error = recent(seen.error, abs(error), seen.rounds)
        if seen.error > 1e-100:
            inputs = self.scratch[0]
            olframe.assign(inputs, issued[INPUTS : INPUTS + COUNT], 1 / seen.error)
            belief = Gaussian(self.means[octave], self.covariances[octave], self.scratch[1], COUNT)
            miss = self.tamed(label - issued[INNER], seen.error) / seen.error
            narrowing = 1 / (1 + belief.aim(inputs))
            belief.absorb(narrowing * (miss - belief.expect(inputs)), narrowing)
        for k in range(len(self.errors)):
            self.errors[k] += (error - self.errors[k]) / ERROR_MEMORIES[k]
        if seen.rounds > 1:
            distance = self.tamed(seen.last_label - forecast, seen.distance)
            seen.distance = recent(seen.distance, abs(distance), seen.rounds - 1)
        seen.last_label = label
        return self.inner.update(row, feedback.for_member(forecast, INPUTS + COUNT))

    def tamed(self, error: float, usual: float) -> float:
        return min(max(error, -HUBER * usual), HUBER * usual) if usual > 0 else error

    def bias(self) -> float:
        return bias_of(self.inner)

    def iterate(self, out: Array) -> None:
        self.inner.iterate(out)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        self.inner.weigh(row, out)
