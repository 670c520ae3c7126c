"""The plain ways to combine experts, which learn nothing."""

from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.forecasts import mean_of, medians_of, require_experts


@attrs.frozen
class Mean(olframe.Learner):
    """The mean of the experts awake."""

    is_baseline = True

    def check(self, game: olframe.Game) -> None:
        require_experts(game)

    def initial_state(self, game: olframe.Game) -> "EqualWeights":
        return EqualWeights(np.zeros(game.dim))


@olframe.compiled
class EqualWeights(NamedTuple):
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        return mean_of(row)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        return False

    def iterate(self, out: Array) -> None:
        olframe.fill(out, 1 / len(out))

    def weigh(self, row: olframe.Row, out: Array) -> None:
        olframe.fill(out, 1.0)
        olframe.share_among_awake(row, out)


@attrs.frozen
class ExpertMedian(olframe.Learner):
    """The median of the experts awake. Its coefficients are its mean weights so far."""

    is_baseline = True

    def check(self, game: olframe.Game) -> None:
        require_experts(game)

    def note_size(self, game: olframe.Game) -> int:
        return 2

    def initial_state(self, game: olframe.Game) -> Any:
        return MedianWeights(np.zeros(game.dim), np.zeros(game.dim))


@olframe.compiled
class MedianWeights(NamedTuple):
    """Half the weight goes to the lower median and half to the upper. Equal forecasts share."""

    usage: Array
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        note[0], note[1] = medians_of(row)
        return (note[0] + note[1]) / 2

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        _add_weights(row, (feedback.note[0], feedback.note[1]), self.usage)
        return False

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.usage, 1.0)
        olframe.share_among_awake(olframe.DenseRow(out, out[:0], 1.0), out)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        olframe.fill(out, 0.0)
        _add_weights(row, medians_of(row), out)


@olframe.kernel
def _add_weights(row: olframe.Row, medians: tuple[float, float], out: Array) -> None:
    for middle in medians:
        share = 0.5 / _tied(row, middle)
        for k in range(len(out)):
            out[k] += row.presence(k) * share if row.values[k] == middle else 0.0


@olframe.kernel(reorder=True)
def _tied(row: olframe.Row, value: float) -> float:
    tied = 0.0
    for k in range(len(row.values)):
        tied += row.presence(k) if row.values[k] == value else 0.0
    return tied
