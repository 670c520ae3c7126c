"""Section 3.3 of Gaillard & Wintenberger."""

import attrs

import olframe
from olframe import Array
from olframe_learners.parts.leader import Leader, check_leader, leader
from olframe_learners.sparse_boa import ladder
from olframe_learners.sparse_boa.restarts import Accelerated


@attrs.frozen(kw_only=True)
class BOAPlus(Accelerated):
    """BOA+, for adversarial losses that are strongly convex and a comparator that is sparse.

    Each time the rounds double, Algorithm 1 restarts on the truncations of the leader and on the
    corners of twice the radius. So it plays in the ball of radius 2U and competes with that of
    radius U. To find the leader it keeps d² numbers under the square loss, O(d) where it sees only
    gradients, and every row under any other loss. Section 3.3 of Gaillard & Wintenberger (2018).

    The default has no proven rate. Theorem 3.3 holds under `tuning=paper`, if every loss is
    strongly convex and has bounded gradients on the ball of radius 2U.
    """

    first_epoch = 64
    overshoot = 2.0

    def check(self, game: olframe.Game) -> None:
        super().check(game)
        check_leader(game)

    def guide(self, game: olframe.Game, radius: float) -> Leader:
        return leader(game, olframe.L1Ball(radius, free=game.domain.free))

    def rungs(self, point: Array, level: int, radius: float) -> list[ladder.Rung]:
        dim = len(point)
        lengths = range(1, dim + 1) if self.tuning == "paper" else ladder.few_lengths(dim)
        return [ladder.truncation(length) for length in (0, *lengths)]
