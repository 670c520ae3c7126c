"""Features of any scale, for a learner that needs them standardised."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.combinators.wrapper import Wrapper, learner_from, write_kept
from olframe_learners.descent.adagrad import AdaGrad


@attrs.frozen
class Standardise(Wrapper):
    """Shows a learner each feature in running standard deviations from its running mean.

    The coefficients are given in the features' own units. Features are centred only if there is an
    intercept, and a gap counts as the mean. While it learns, they are held within √t deviations.
    A round costs O(d), on sparse rows too.
    """

    learner: olframe.Learner = attrs.field(factory=AdaGrad, converter=learner_from)
    """The learner inside; `adagrad` by default. A domain bounds its standardised coefficients."""

    def check(self, game: olframe.Game) -> None:
        if game.experts:
            raise olframe.UnsuitableError("it scales features, and experts share the label's scale")
        super().check(game)

    def skips_zeros(self, game: olframe.Game) -> bool:
        return False

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return olframe.Everywhere(free=game.domain.free)

    def initial_state(self, game: olframe.Game) -> "RunningScales":
        means, squares, gaps, units, scratch = np.zeros((5, game.dim))
        inner, seen = olframe.make_state(self.learner, game), olframe.scalars(rounds=0.0)
        return RunningScales(inner, means, squares, gaps, units, int(game.intercept), seen, scratch)


@olframe.compiled
class RunningScales(NamedTuple):
    inner: Any
    means: Array
    squares: Array
    gaps: Array
    units: Array
    """The inverse deviations, or 0 for a feature that has not varied."""
    first: int
    seen: Any
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        return self.inner.predict(self.shown(row), note)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        due = self.inner.update(self.shown(row), feedback)
        self.seen.rounds += 1
        for k in range(len(row.values)):
            self.gaps[row.column(k)] += 1 - row.presence(k)
        deviations = self.deviations(row)
        for j in range(self.first, len(self.means)):
            count, deviation = max(self.seen.rounds - self.gaps[j], 1.0), deviations.values[j]
            share = self.first / count
            self.means[j] += share * deviation
            self.squares[j] += (1 - share) * deviation**2
            self.units[j] = math.sqrt(count / self.squares[j]) if self.squares[j] > 1e-200 else 0.0
        return due

    def deviations(self, row: olframe.Row) -> olframe.DenseRow:
        out = self.scratch
        olframe.assign(out, self.means, -1.0)
        for k in range(len(row.values)):
            j = row.column(k)
            out[j] = row.values[k] - self.means[j] if row.presence(k) > 0 else 0.0
        return olframe.DenseRow(out, out[:0], row.ahead)

    def shown(self, row: olframe.Row) -> olframe.DenseRow:
        shown = self.deviations(row)
        bound = math.sqrt(self.seen.rounds) if row.ahead < math.inf else math.inf
        for j in range(self.first, len(self.means)):
            shown.values[j] = min(max(shown.values[j] * self.units[j], -bound), bound)
        return shown

    def iterate(self, out: Array) -> None:
        self.inner.iterate(out)
        self.in_own_units(out)

    def keep(self, out: Array) -> None:
        write_kept(self.inner, out)
        self.in_own_units(out)

    def in_own_units(self, out: Array) -> None:
        for j in range(self.first, len(out)):
            out[j] *= self.units[j]
        out[0] -= olframe.dot(out, self.means)
