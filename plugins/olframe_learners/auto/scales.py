"""Each feature's centre and scale, kept in O(non-zeros) a round."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto.blend import blend
from olframe_learners.auto.lesson import Lesson

NONZERO, MISSING, MEAN, VARIANCE = range(4)
VALUE, CENTRE, INVERSE_SCALE, SHRINK = range(4)

REACH = 8.0
"""A value is learned as if it lay no more than this many scales from the centre."""
SETTLED = 8
"""How many values it takes to call another an outlier."""


def feature_table(dim: int, fields: int) -> Array:
    """Zeros, placed so that no feature's row straddles two cache lines."""
    memory = np.zeros(dim * fields + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + dim * fields].reshape(dim, fields)


@olframe.compiled
class Entries(NamedTuple):
    """A row's non-zero features, without the intercept and with outliers pulled in."""

    columns: Array
    values: Array
    centres: Array
    inverse_scales: Array
    """0 for a feature from which nothing should be learned in this round."""
    shrinks: Array
    """Below 1 where a scale has jumped, so that a coefficient learned before is too large."""
    features_seen: int


@olframe.compiled
class Scales(NamedTuple):
    """A feature is centred only if it is hardly ever 0, so sparse rows stay sparse.

    Members keep coefficients in the features' own units, and use centres and scales only to shape
    their steps. A change of scale therefore changes no prediction.
    """

    table: Array
    first: int
    seen: Any
    scratch: Array
    scratch_columns: Array

    def filled(self, row: olframe.Row, k: int) -> float:
        """The row's value k, or the feature's mean where that is missing."""
        if row.presence(k) > 0:
            return row.values[k]
        feature = self.table[row.column(k)]
        return feature[MEAN] * feature[NONZERO] / max(self.seen.rounds - feature[MISSING], 1.0)

    def read(self, row: olframe.Row) -> Entries:
        """Take in a row."""
        found, out = 0, self.scratch
        rounds = self.seen.rounds + 1
        for k in range(self.first, len(row.values)):
            feature = self.table[row.column(k)]
            if row.presence(k) == 0:
                out[VALUE, found] = out[CENTRE, found] = self.filled(row, k)
                out[INVERSE_SCALE, found], out[SHRINK, found] = 0.0, 1.0
                feature[MISSING] += 1
            elif abs(row.values[k]) > 1e-100:
                self.seen.features += feature[NONZERO] == 0
                self.measure(feature, row.values[k], rounds, found)
            else:
                continue
            self.scratch_columns[found] = row.column(k)
            found += 1
        self.seen.rounds = rounds
        columns = self.scratch_columns[:found]
        return Entries(columns, out[0], out[1], out[2], out[3], self.seen.features)

    def measure(self, feature: Array, value: float, rounds: float, place: int) -> None:
        count, mean, variance = feature[NONZERO] + 1, feature[MEAN], feature[VARIANCE]
        steady = count + feature[MISSING] >= 0.99 * rounds
        centred = steady and self.first > 0
        before, deviation = variance if centred else variance + mean**2, value - mean
        wild = count > SETTLED and deviation**2 > REACH**2 * before > 0
        if wild:
            deviation = math.copysign(REACH * math.sqrt(before), deviation)
            value = mean + deviation
        share = 1 / count
        mean += share * deviation
        variance = (1 - share) * (variance + share * deviation**2)
        feature[NONZERO], feature[MEAN], feature[VARIANCE] = count, mean, variance
        after, out = variance if centred else variance + mean**2, self.scratch
        # The first few values of a dense feature may all be tiny by chance.
        known = after > 1e-200 and not (steady and count < 4)
        out[VALUE, place], out[CENTRE, place] = value, mean if centred else 0.0
        out[INVERSE_SCALE, place] = 1 / math.sqrt(after) if known else 0.0
        jumped = (wild or count <= SETTLED) and after > before > 0
        out[SHRINK, place] = math.sqrt(before / after) if jumped else 1.0


@olframe.compiled
class Scaled(NamedTuple):
    """A panel whose member sees rows through `Scales`."""

    scales: Scales
    member: Any

    def forecast(self, row: olframe.Row, out: Array) -> None:
        self.member.forecast(row, self.scales, out)

    def study(self, row: olframe.Row, lesson: Lesson) -> bool:
        return self.member.study(self.scales.read(row), lesson)

    def add_coefficients(self, weights: Array, out: Array) -> None:
        self.member.add_coefficients(weights, out)


class ScaledLearner(olframe.Learner):
    """A learner of linear models that needs no scaling of features or labels, and no domain."""

    lanes: ClassVar[int]

    def member(self, game: olframe.Game) -> Any:
        raise NotImplementedError

    def centred_lanes(self, game: olframe.Game) -> Array:
        return np.zeros(self.lanes, bool)

    def check(self, game: olframe.Game) -> None:
        game.require_features()
        if game.experts:
            raise olframe.UnsuitableError("it learns from features, not from experts")
        game.require_memory(16 * game.dim)

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return olframe.Everywhere(free=game.domain.free)

    def note_size(self, game: olframe.Game) -> int:
        return 2 * self.lanes

    def initial_state(self, game: olframe.Game) -> Any:
        seen = olframe.scalars(rounds=0.0, features=0)
        scratch = np.zeros((4, game.dim)), np.zeros(game.dim, np.uint32)
        scales = Scales(feature_table(game.dim, 4), int(game.intercept), seen, *scratch)
        return blend(Scaled(scales, self.member(game)), self.centred_lanes(game), game)
