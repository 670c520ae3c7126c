"""A batch ridge fit, redone as the rows come, and its share of the kept model.

One pass cannot fit many correlated features jointly at a cost of O(features), nor go back to the
first rows of a logistic fit once it knows better. A batch fit can, and BLAS makes it cheap.
"""

import math
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto import ridge_fit
from olframe_learners.auto.records import Entries
from olframe_learners.auto.ridge_fit import CENTRE, ROWS, THETA, Rows, Summary
from olframe_learners.auto.row_log import OFFSET, TARGET, WEIGHT, RowLog, row_log
from olframe_learners.auto.surrogate import DISTANCE, OTHER, Surrogate, kind_of
from olframe_learners.parts import constants as c


@olframe.compiled
class Refit(NamedTuple):
    """Rows are kept until they fill a block. From then on each block is summed up and let go.

    `point` is the last fit, and `rival` is the steady members' mix as it was then. Both are scored
    on the rows that follow, and the fit gets the share that would have been best.
    """

    log: RowLog
    table: Array
    gram: Array
    totals: Array
    """These three are a `Summary`."""
    point: Array
    rival: Array
    seen: Any

    def mixed(self, row: olframe.Row, steady: float) -> float:
        share = self.seen.share
        return steady + share * (row.dot(self.point) - steady) if share > 0 else steady

    def record(self, entries: Entries, surrogate: Surrogate) -> bool:
        """Keep a row, and say whether `refitted` is due. A fit that has ended loses its share."""
        seen, feedback = self.seen, surrogate.feedback
        if self.log.seen.closed:
            if seen.share > 0:
                seen.rounds += 1
                seen.share *= 1 - c.REFIT_FORGETTING / seen.rounds
                seen.share = seen.share if seen.share > c.LAST_SHARE else 0.0
            return False
        # The filters are exact under square loss, and near enough on a few features.
        fewest = c.FEWEST_REFITTED if surrogate.kind > DISTANCE else c.MOST_FEATURES + 1
        if entries.features_seen < fewest:
            return False
        seen.rounds += 1
        weight = surrogate.weight
        if surrogate.kind == DISTANCE:
            weight = surrogate.huber(feedback.prediction, True)[1]
        seen.due = self.log.add(entries, feedback.label, weight, feedback.offset)
        return seen.due

    def refitted(self, game: olframe.Game, steady: Array, origin: float) -> "Refit":
        """The rows' offsets include `origin`, and so does the intercept of `steady`."""
        log, seen, reach = self.log, self.seen, self.log.seen.reach
        seen.due = False
        if log.seen.closed:
            return self._ended()
        if not log.is_full() or seen.rounds < c.OPENING:
            return self._replace(log=log.with_room(max(len(log.rows), c.OPENING)))
        past = Summary(self.table, self.gram, self.totals).widened(1 + reach)
        block = max(min(c.BLOCK_ROWS * reach, c.BLOCK_NUMBERS // reach), c.OPENING)
        letting_go = bool(past.totals[ROWS]) or log.seen.rows >= block
        with np.errstate(all="ignore"):
            if not self._fit(game, past, origin, letting_go):
                return self._ended()
        self.rival[: len(steady)] = steady
        idle = seen.share == 0 and seen.rounds > c.SHORT_TRIAL * reach
        if (idle or seen.rounds > c.LONG_TRIAL * reach) and seen.gain < c.LEAST_GAIN * seen.loss:
            return self._ended()
        log = log.emptied() if letting_go else log
        seen.judged = log.seen.rows
        coming = min(max(math.ceil(c.REFIT_GROWTH * max(seen.rounds, reach)), c.OPENING), block)
        log = log.with_room(log.seen.rows + coming)
        return self._replace(log=log, table=past.table, gram=past.gram)

    def _fit(self, game: olframe.Game, past: Summary, origin: float, letting_go: bool) -> bool:
        """Say whether the numbers allowed it."""
        design, columns = self.log.design(), self.log.columns()
        design[:, 0] = game.intercept
        loss = olframe.resolve("losses", "square") if kind_of(game.loss) == DISTANCE else game.loss
        labels, weights, offsets = self.log.rows.T[[TARGET, WEIGHT, OFFSET]]
        rows = Rows(design, labels, weights, offsets, loss)
        if self.seen.fits:
            self._judge(rows.after(self.seen.judged), np.append(0, columns), origin)
        if game.intercept and not past.totals[ROWS]:
            past.recentre(design[:, 1:].mean(axis=0))
        design -= past.table[CENTRE]
        try:
            ridge_fit.fit(rows, past, letting_go)
        except np.linalg.LinAlgError:
            return False
        if not np.isfinite(theta := past.table[THETA]).all():
            return False
        self.point[columns] = theta[1:]
        if game.intercept:
            self.point[0] = origin + theta[0] - theta @ past.table[CENTRE]
        self.seen.fits += 1
        return True

    def _judge(self, new: Rows, columns: Array, origin: float) -> None:
        """Fit a parabola to what each share of the last fit would have saved, and take its peak."""
        seen, count = self.seen, len(new.labels)
        own, rival = (new.design @ point[columns] - origin for point in (self.point, self.rival))
        none, half, whole = (new.loss_at(rival + share * (own - rival)) for share in (0, 0.5, 1))
        if not 0 < min(none, half, whole) <= none + half + whole < math.inf:
            return
        nat = 1.0 if new.loss.binary else 2 * min(none, half, whole) / count
        fading = (1 - count / seen.rounds) ** c.REFIT_FORGETTING
        seen.slope = fading * seen.slope + (3 * none - 4 * half + whole) / nat
        seen.bend = fading * seen.bend + 4 * max(none - 2 * half + whole, 0.0) / nat
        seen.gain = fading * seen.gain + none - min(half, whole)
        seen.loss = fading * seen.loss + none
        usual = c.USUAL_SHARE if seen.rounds > len(columns) else c.SCARCE_SHARE
        share = (seen.slope + c.SHARE_PRIOR * usual) / (seen.bend + c.SHARE_PRIOR)
        seen.share = min(share, 1.0) if share > c.LEAST_SHARE and seen.fits >= c.TRIAL_FITS else 0.0

    def _ended(self) -> "Refit":
        first = ridge_fit.summary()
        return self._replace(log=self.log.released(), table=first.table, gram=first.gram)

    def is_sound(self) -> bool:
        size, kept = len(self.gram), self.log.seen
        shapes = self.gram.shape == (size, size) and self.table.shape == (THETA + 1, size)
        counts = 0 <= self.seen.judged <= kept.rows <= self.seen.rounds and size <= 1 + kept.reach
        return shapes and len(self.point) == len(self.log.places) and (kept.closed or counts)


def refit(game: olframe.Game, wanted: bool) -> Refit:
    log = row_log(game.dim, c.MOST_REFITTED)
    log.seen.closed = not wanted or kind_of(game.loss) == OTHER
    sums = dict.fromkeys(("rounds", "share", "slope", "bend", "gain", "loss"), 0.0)
    seen = olframe.scalars(due=False, fits=0, judged=0, **sums)
    point, rival = np.zeros((2, game.dim))
    return Refit(log, *ridge_fit.summary(), point, rival, seen)
