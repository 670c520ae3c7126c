"""Bates and Granger's weights."""

from typing import Any, NamedTuple

import attrs

import olframe
from olframe import Array
from olframe_learners.parts.constants import FORGETTING
from olframe_learners.parts.forecasts import require_experts


@attrs.frozen
class InverseLoss(olframe.Learner):
    """Weighs each expert by the inverse of its loss, with later rounds counting more.

    It stays near the mean while the experts are about as good, and finds a far better one at once.
    An expert's loss is taken relative to the experts' mean loss in the rounds when it was awake.
    """

    is_baseline = True

    def check(self, game: olframe.Game) -> None:
        require_experts(game)

    def initial_state(self, game: olframe.Game) -> "LossRatios":
        own, common, scratch = (olframe.zeros(game.dim) for _ in range(3))
        return LossRatios(own, common, game.loss.quadratic, olframe.scalars(rounds=0.0), scratch)


@olframe.compiled
class LossRatios(NamedTuple):
    own: Array
    common: Array
    quadratic: bool
    seen: Any
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        self.weigh(row, self.scratch)
        return row.dot(self.scratch)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        losses, label = self.scratch, feedback.label - feedback.offset
        if self.quadratic:  # With no call in it, the loop vectorises.
            for k in range(len(losses)):
                losses[k] = row.presence(k) * feedback.weight * (row.values[k] - label) ** 2
        else:
            for k in range(len(losses)):
                losses[k] = row.presence(k) * abs(feedback.loss_at(row.values[k]))
        awake = len(losses) if row.complete() else olframe.total(row.awake)
        self.seen.rounds += 1
        common, fading = olframe.total(losses) / awake, 1 / (1 + FORGETTING / self.seen.rounds)
        for k in range(len(losses)):
            self.own[k] = fading * self.own[k] + losses[k]
            self.common[k] = fading * self.common[k] + row.presence(k) * common
        return False

    def iterate(self, out: Array) -> None:
        self.weigh(olframe.DenseRow(out, out[:0], 1.0), out)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        for k in range(len(out)):
            common = self.common[k]
            ratio = common / (self.own[k] + 1e-12 * common + 1e-300)
            out[k] = ratio if (common > 1e-200) & (common < 1e200) else 1.0
        olframe.share_among_awake(row, out)
