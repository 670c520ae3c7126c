"""Online to batch."""

from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.descent.ogd import OGD


@attrs.frozen
class Averaged(olframe.Learner):
    """Plays the mean of the points that another learner has played: its online-to-batch estimate.

    On i.i.d. losses, the mean's excess risk after T rounds is at most the learner's cumulative
    excess risk over T, by convexity. The learner learns as if it played alone, so an opponent that
    reacts to the play is refused.
    """

    learner: olframe.Learner = attrs.field(factory=OGD)
    """In a spec it may have one parameter, as in averaged:learner=saboa:radius=2."""

    def check(self, game: olframe.Game) -> None:
        if game.reacting:
            raise olframe.UnsuitableError("an opponent would answer the mean, and not the learner")
        olframe.check_pairing(self.learner, game)

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return self.learner.plays_in(game)

    def skips_zeros(self, game: olframe.Game) -> bool:
        return False

    def note_size(self, game: olframe.Game) -> int:
        return 1 + self.learner.note_size(game)

    def initial_state(self, game: olframe.Game) -> "Average":
        inner = olframe.make_state(self.learner, game)
        return Average(inner, np.zeros(game.dim), olframe.scalars(rounds=0), np.zeros(game.dim))


@olframe.compiled
class Average(NamedTuple):
    inner: Any
    mean: Array
    seen: Any
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        note[0] = self.inner.predict(row, note[1:])
        return row.dot(self.mean) if self.seen.rounds else note[0]

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        self.seen.rounds += 1
        self.inner.iterate(self.scratch)
        olframe.rescale(self.mean, 1 - 1 / self.seen.rounds)
        olframe.add_scaled(self.mean, self.scratch, 1 / self.seen.rounds)
        return self.inner.update(row, feedback.for_member(feedback.note[0], 1))

    def iterate(self, out: Array) -> None:
        if self.seen.rounds:
            olframe.assign(out, self.mean, 1.0)
        else:
            self.inner.iterate(out)
