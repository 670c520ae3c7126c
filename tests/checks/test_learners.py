"""Each check of a learner, failed by a learner with that fault."""

import inspect
import itertools
from typing import Any, NamedTuple

import attrs
import numpy as np
import pytest

import olframe
from olframe import checks
from olframe.checks import learners
from olframe.engine.player import Pass


@attrs.define(slots=False)
class Sound(olframe.Learner):
    def start(self, game):
        self.domain, self.theta = game.domain, game.domain.project(np.zeros(game.dim))
        self.squares = 0.0

    def play(self):
        return self.domain.project(self.theta)

    def update(self, gradient):
        self.squares += gradient @ gradient
        self.theta = self.domain.project(self.theta - self.rate() * gradient)

    def rate(self):
        return 1 / np.sqrt(self.squares + 1e-9)


class Fussy(Sound):
    def check(self, game):
        raise olframe.UnsuitableError("it likes nothing")


class Strays(Sound):
    def play(self):
        return 3 * self.theta


class Unseeded(Sound):
    def rate(self):
        return np.random.default_rng().random() * super().rate()


class CountsPredictions(Sound):
    def predict(self, x):
        self.squares += 1.0
        return self.theta @ x


class HidesItsClock(Sound):
    def start(self, game):
        super().start(game)
        clock = itertools.count(1)
        self.rate = lambda: 0.1 / next(clock)


class DividesByZero(Sound):
    def rate(self):
        return 1 / np.sqrt(self.squares)


class NeverSlowsDown(Sound):
    def rate(self):
        return 0.2


class KeepsAList(Sound):
    """Only arrays are extended when the dimension grows, so this one starts afresh."""

    def play(self):
        return self.theta if self.size == [len(self.theta)] else np.zeros(len(self.theta))

    def start(self, game):
        super().start(game)
        self.size = [game.dim]


class Peeks(Sound):
    def predict(self, x):
        frame = inspect.currentframe()
        while not isinstance(played := frame.f_locals.get("self"), Pass):
            frame = frame.f_back
        return self.theta @ x + 1e-3 * played.batch.y.sum()


@attrs.frozen
class Compiled(olframe.Learner):
    """The faults that only compiled code can have, in one state so that it compiles once."""

    fault: int

    def note_size(self, game):
        return 1

    def initial_state(self, game):
        return Faulty(np.zeros(game.dim), self.fault)


CHEATS, READS_STALE_NOTE, SCALES_THE_ROW, OVERRUNS_ITS_NOTE, IGNORES_COLUMNS = range(5)


@olframe.compiled
class Faulty(NamedTuple):
    theta: Any
    fault: int

    def predict(self, row, note):
        stale = note[0] if self.fault == READS_STALE_NOTE else 0.0
        note[0] = row.dot(self.theta) + stale / 2
        if self.fault == OVERRUNS_ITS_NOTE and len(note) > 1:
            note[1] = 1.0
        return note[0] - (olframe.dot(row.values, row.values) if self.fault == CHEATS else 0.0)

    def update(self, row, feedback):
        for k in range(len(row.values)):
            j = k if self.fault == IGNORES_COLUMNS else row.column(k)
            self.theta[j] -= 0.05 * feedback.slope() * row.values[k]
        if self.fault == SCALES_THE_ROW:
            olframe.rescale(row.values, 2.0)
        return False

    def iterate(self, out):
        olframe.assign(out, self.theta, 1.0)


FAULTS = [
    (Fussy(), "accepts some game", "it likes nothing"),
    (Strays(), "stays in its domain", "outside L1Ball"),
    (Compiled(CHEATS), "is scored on the point that it plays", "not ⟨θ, row⟩"),
    (Unseeded(), "is deterministic", "playing again"),
    (Compiled(READS_STALE_NOTE), "gives one result for any block size", "cutting the rounds"),
    (CountsPredictions(), "predicts without changing", "an extra prediction"),
    (HidesItsClock(), "resumes exactly", "saving and loading"),
    (Compiled(SCALES_THE_ROW), "leaves its inputs alone", "alters the row"),
    (Compiled(OVERRUNS_ITS_NOTE), "leaves its inputs alone", "past its note_size"),
    (DividesByZero(), "stays finite on extreme input", "NaN"),
    (NeverSlowsDown(), "has sublinear regret", "mean regret"),
    (Compiled(IGNORES_COLUMNS), "treats dense and sparse rows alike", "sparsely"),
    (KeepsAList(), "grows with the dimension", "loses what it learned"),
    (CountsPredictions(), "learns from late labels", "a delay changes"),
    (Peeks(), "never sees a label early", "changes an earlier prediction"),
]


@pytest.mark.parametrize(("learner", "check", "words"), FAULTS, ids=[f[1] for f in FAULTS])
def test_a_faulty_learner_fails(learner, check, words):
    (case,) = (case for case in checks.cases(learner, kinds=2) if case.name == check)
    with pytest.raises(checks.CheckFailed, match=words):
        case.run()


def test_every_check_has_a_faulty_learner():
    names = {check.__name__.replace("_", " ") for check in learners.CHECKS}
    assert names == {check for _, check, _ in FAULTS}


@pytest.mark.parametrize("case", checks.cases(Sound, kinds=2), ids=lambda case: case.name)
def test_the_learner_without_those_faults_passes(case):
    case.run()


def test_the_games_are_found_from_what_the_learner_refuses():
    class Needy(Sound):
        def check(self, game):
            game.require_domain(olframe.L2Ball)
            if game.gradient_bound is None or not game.loss.quadratic:
                raise olframe.UnsuitableError("it needs the square loss and a bound")

    assert list(map(str, checks.cases(Needy)[0].subject.trials)) == [
        f"{rows} game, square loss, L2Ball(radius=1.0), known bounds"
        for rows in ("dense", "sparse")
    ]
