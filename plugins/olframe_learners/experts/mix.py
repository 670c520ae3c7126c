"""A learner made of learners."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.descent.adagrad import AdaGrad
from olframe_learners.descent.ogd import OGD
from olframe_learners.experts.ml_poly import MLPoly
from olframe_learners.parts import members


def learners_from(specs: Iterable[olframe.Learner | str]) -> tuple[olframe.Learner, ...]:
    return tuple(olframe.resolve("learners", spec) for spec in specs)


@attrs.frozen
class Mix(olframe.Learner):
    """Treats learners as experts, and so does nearly as well as the best of them.

    Each member learns as if it played alone. With late labels, `master` judges the forecasts that
    they issued at the time.
    """

    members: tuple[olframe.Learner, ...] = attrs.field(
        default=(OGD(), AdaGrad()),
        converter=learners_from,
        validator=attrs.validators.min_len(1),
    )
    """Learners or specs; `ogd` and `adagrad` by default."""
    master: olframe.Learner = attrs.field(factory=MLPoly)
    """The learner that weighs them."""

    def check(self, game: olframe.Game) -> None:
        for member in self.members:
            olframe.check_pairing(member, game)

    def skips_zeros(self, game: olframe.Game) -> bool:
        return all(member.skips_zeros(game) for member in self.members)

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        domains = {member.plays_in(game) for member in self.members}
        if all(domain.is_a(olframe.L1Ball) for domain in domains):
            return max(domains, key=lambda ball: ball.diameter(game.dim))
        return domains.pop() if len(domains) == 1 else olframe.Everywhere()

    def note_size(self, game: olframe.Game) -> int:
        return members.note_size(self.members, game)

    def initial_state(self, game: olframe.Game) -> "Mixture":
        return mixture(game, members.members(self.members, game), self.master)


def mixture(game: olframe.Game, team: Any, master: olframe.Learner | None = None) -> "Mixture":
    master = master or MLPoly()
    own = olframe.Game(dim=team.size(), domain=olframe.Simplex(), loss=game.loss)
    if master.note_size(own):
        raise olframe.UnsuitableError("its master must be a plain rule, such as ml-poly")
    return Mixture(olframe.make_state(master, own), team, np.zeros(own.dim), np.zeros(game.dim))


@olframe.compiled
class Mixture(NamedTuple):
    master: Any
    members: Any
    scratch: Array
    scratch_point: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        self.members.forecast(row, note)
        return self.combine(note)

    def combine(self, note: Array) -> float:
        self.members.collect(note, self.scratch)
        return self.master.predict(olframe.full_row(self.scratch), note[:0])

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        replayed = feedback.for_member(self.combine(feedback.issued), 0)
        paused = self.master.update(olframe.full_row(self.scratch), replayed)
        return self.members.teach(row, feedback) | paused

    def iterate(self, out: Array) -> None:
        self.master.iterate(self.scratch)
        olframe.fill(out, 0.0)
        self.members.add_iterates(self.scratch, self.scratch_point, out)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        self.master.iterate(self.scratch)
        olframe.fill(out, 0.0)
        self.members.add_weights(row, self.scratch, self.scratch_point, out)
