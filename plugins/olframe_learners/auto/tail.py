"""Online to batch: the average of the latest plays, and the test of whether to keep it."""

import math
from typing import Any, NamedTuple

import olframe
from olframe import Array
from olframe_learners.parts import constants as c

FROZEN_STEADY, FROZEN_AVERAGE, AVERAGE = range(3)


@olframe.compiled
class TailAverage(NamedTuple):
    """From time to time it freezes both the average and the steady model, and scores them ahead.

    The steady model is kept unless the average is significantly better of late, and no worse in
    the long run. Even then the average must either be nearly as good as the forecasts of the next
    row, which shows that a change has come to rest, or else be far better than the steady model.
    """

    points: Array
    seen: Any

    def judge(self, row: olframe.Row, feedback: olframe.Feedback, played: float) -> None:
        seen = self.seen
        seen.rounds += 1
        if seen.snapshots < c.SNAPSHOTS:
            return
        steady = feedback.loss_at(row.dot(self.points[FROZEN_STEADY]))
        average = feedback.loss_at(row.dot(self.points[FROZEN_AVERAGE]))
        gain, fading = steady - average, 1 - 1 / (c.TEST_ROUNDS + c.TEST_SHARE * seen.rounds)
        if not abs(gain) < 1e150:
            return
        seen.played = fading * seen.played + feedback.loss_at(played)
        seen.average = fading * seen.average + average
        seen.gain = fading * seen.gain + gain
        seen.variance = fading**2 * seen.variance + gain**2
        seen.long_gain = (1 - 1 / seen.rounds) * seen.long_gain + gain
        better = seen.gain > c.SIGNIFICANT * math.sqrt(seen.variance) and seen.long_gain > 0
        at_rest = seen.average <= c.NEARLY_AS_GOOD * seen.played
        seen.wins = better and (at_rest or seen.average + seen.gain > c.FAR_BETTER * seen.average)

    def due(self, features: int) -> bool:
        """A snapshot costs as much as a row with every feature, so wide sparse streams get few."""
        seen = self.seen
        grown = seen.rounds >= c.SNAPSHOT_GROWTH * seen.last_snapshot
        return grown and seen.work >= c.SNAPSHOT_WORK * features > 0

    def take(self, played: Array) -> bool:
        """Take in the point played. Say whether it is time to freeze the steady model again."""
        seen, average = self.seen, self.points[AVERAGE, : len(played)]
        seen.snapshots += 1
        seen.last_snapshot, seen.work = seen.rounds, 0
        step = 1 / min(seen.snapshots, c.SNAPSHOTS)
        olframe.rescale(average, 1 - step)
        olframe.add_scaled(average, played, step)
        if seen.snapshots % c.SNAPSHOTS:
            return False
        olframe.assign(self.points[FROZEN_AVERAGE], average, 1.0)
        return True


def tail_average(dim: int) -> TailAverage:
    sums = dict.fromkeys(("played", "average", "gain", "variance", "long_gain"), 0.0)
    seen = olframe.scalars(rounds=0, work=0, snapshots=0, last_snapshot=0, wins=False, **sums)
    return TailAverage(olframe.zeros(AVERAGE + 1, dim), seen)
