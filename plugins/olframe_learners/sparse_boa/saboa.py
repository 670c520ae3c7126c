"""Algorithm 2 of Gaillard & Wintenberger."""

from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.experts.mix import mixture
from olframe_learners.parts.hull import corner_count, hull
from olframe_learners.parts.members import chain
from olframe_learners.sparse_boa import ladder
from olframe_learners.sparse_boa.calibrated import calibrated_rule
from olframe_learners.sparse_boa.restarts import Accelerated


@attrs.frozen(kw_only=True)
class SABOA(Accelerated):
    """Sparse acceleration of BOA, for i.i.d. losses whose minimiser is sparse.

    Each time the rounds double, Algorithm 1 restarts on the corners of the ℓ1 ball and on sparse
    versions of the last epoch's mean play: its truncations and its dilated soft thresholds. That
    grid is our reading of the paper's equation (45). A round costs O(d). By default it is mixed
    with a copy that never restarts, which does better where the truth is not sparse.
    Algorithm 2 of Gaillard & Wintenberger (2018).

    The default has no proven rate. Under `tuning=paper`, with bounded gradients and a well-curved
    risk, Theorem 3.4 gives a mean excess risk of order min(s², s/γ²)·ln d / T, for minimisers with
    s non-zeros that lie a share γ inside the ball.
    """

    first_epoch = 1024

    def guide(self, game: olframe.Game, radius: float) -> "EpochMean":
        return EpochMean(np.zeros(game.dim), olframe.scalars(rounds=0))

    def rungs(self, point: Array, level: int, radius: float) -> list[ladder.Rung]:
        dim = len(point)
        dilated = [
            rung
            for threshold in radius / 2.0 ** np.arange(level + 1)
            for rung in ladder.dilated_thresholds(point, threshold, ladder.doublings(dim), radius)
        ]
        if self.tuning == "paper":
            return [*dilated, *map(ladder.truncation, range(1, dim + 1))]
        distinct = [rung for rung in dict.fromkeys(dilated) if rung[0] > 0]
        return [*distinct, *map(ladder.truncation, ladder.few_lengths(dim))]

    def note_size(self, game: olframe.Game) -> int:
        return 0 if self.tuning == "paper" else 2

    def on_ball(self, game: olframe.Game, radius: float) -> Any:
        restarting = super().on_ball(game, radius)
        if self.tuning == "paper":
            return restarting
        uniform = np.full(corner_count(game), 1 / corner_count(game))
        steady = hull(game, calibrated_rule(uniform), radius, ladder.ladder(np.empty(0), ()))
        return mixture(game, chain([(restarting, 0), (steady, 0)]))


@olframe.compiled
class EpochMean(NamedTuple):
    total: Array
    seen: Any

    def record(self, row: olframe.Row, feedback: olframe.Feedback, theta: Array) -> bool:
        olframe.add_scaled(self.total, theta, 1.0)
        self.seen.rounds += 1
        return False

    def point(self) -> Array:
        """The mean play since the last call."""
        mean = self.total / self.seen.rounds
        self.total[:], self.seen.rounds = 0.0, 0
        return mean
