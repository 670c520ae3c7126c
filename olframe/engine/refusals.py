"""Words for a row at which the loop stopped."""

import numpy as np

from olframe.engine.loop import BAD_LABEL, DIVERGED
from olframe.engine.sources import LIMIT, NEW_COLUMN
from olframe.errors import RowError
from olframe.protocol.batch import Batch
from olframe.protocol.game import MAX_DIM, Game
from olframe.registry.specs import describe


class DivergedError(RowError):
    """The learner's prediction is no longer a finite number."""


def refusal(game: Game, batch: Batch, row: int, reason: int) -> RowError:
    one = batch.rows(row, row + 1)
    if reason == DIVERGED:
        advice = "lower its step, scale the features, or use the learner auto"
        return DivergedError(row, f"the learner diverged: {advice}")
    if reason == NEW_COLUMN:
        return RowError(row, f"a feature's index must be from 0 to {MAX_DIM - 1:,}")
    if reason == BAD_LABEL:
        if one.weight is not None and not 0 <= one.weight[0] <= LIMIT:
            return RowError(
                row, f"a sample weight must be from 0 to {LIMIT:g}, not {one.weight[0]}"
            )
        if abs(one.y[0]) > LIMIT:
            return RowError(row, f"the label {one.y[0]:g} is beyond the limit of ±{LIMIT:g}")
        name = describe(game.loss)
        return RowError(row, f"the {name} loss is not defined for the label {one.y[0]:g}")
    if game.reacting:
        return RowError(row, f"the opponent's loss or gradient is NaN or beyond ±{LIMIT:g}")
    values = one.x.data if one.sparse else one.x[0]
    low, high = np.clip(game.loss.span, -LIMIT, LIMIT) if game.experts else (-LIMIT, LIMIT)
    wrong, what = (values < low) | (values > high), "value"
    if one.awake is not None and not wrong.any():
        wrong = ~((one.awake[0] >= 0) & (one.awake[0] <= 1) | np.isnan(values))
        values, low, high, what = one.awake[0], 0, 1, "awake level"
    k = int(wrong.argmax())
    column = int(one.x.indices[k]) if one.sparse else k
    return RowError(row, f"the {what} {values[k]:g} is outside [{low:g}, {high:g}]", column)
