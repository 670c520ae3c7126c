"""What every learner around one other learner shares."""

from typing import Any, ClassVar

import attrs

import olframe
from olframe import Array
from olframe_learners.experts.ml_poly import MLPoly


def learner_from(spec: olframe.Learner | str) -> olframe.Learner:
    return olframe.resolve("learners", spec)


@attrs.frozen
class Wrapper(olframe.Learner):
    learner: olframe.Learner = attrs.field(factory=MLPoly, converter=learner_from)
    """The learner inside; `ml-poly` by default."""

    own_notes: ClassVar[int] = 0
    """How many numbers come before the inner learner's note."""

    def check(self, game: olframe.Game) -> None:
        game.require_features()
        olframe.check_pairing(self.learner, game)

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return self.learner.plays_in(game)

    def note_size(self, game: olframe.Game) -> int:
        return self.own_notes + self.learner.note_size(game)


def write_kept(state: Any, out: Array) -> None:
    getattr(state, "keep", state.iterate)(out)


def bias_of(state: Any) -> float:
    return state.bias() if hasattr(state, "bias") else 0.0
