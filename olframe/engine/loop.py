"""The one loop that plays every round, whatever the interface."""

import math
from typing import Any, NamedTuple

from olframe.engine.sources import BAD_ROW, FINE, LIMIT, NEW_COLUMN, NOBODY_AWAKE
from olframe.geometry.vectors import Array
from olframe.jit import kernel
from olframe.protocol.loss import LossRoutine
from olframe.protocol.rows import Feedback

# A step of a schedule is `row * STEP + actions`.
PREDICT, SCORE, LEARN, STEP = 1, 2, 4, 8
PLAY = PREDICT | SCORE | LEARN

# Why the loop may stop early, beside the sources' verdicts.
REFRESH, BAD_LABEL, DIVERGED = range(BAD_ROW + 1, BAD_ROW + 4)

FADING = 0.999
"""In the recent loss, each row counts this many times as much as the next."""


class Buffers(NamedTuple):
    """What the loop reads and writes, by row.

    `notes` has one row if no label comes late. `revealed` holds an opponent's losses, if any.
    `pending.rows` counts the forecasts whose turn to be learned has not come, and `tally.blanks`
    those whose turn has come since the newest label. They give the horizon, unless `ahead` does.
    """

    schedule: Array
    labels: Array
    weights: Array
    predictions: Array
    losses: Array
    revealed: Array
    ahead: Array
    notes: Array
    spare_note: Array
    iterates: Array
    tally: Any
    pending: Any


@kernel
def play_steps(parts: tuple[Any, Any, LossRoutine, Buffers], start: int, stop: int) -> int:
    """Take some scheduled steps. Return 0, or `step * STEP + reason` to hand over to Python."""
    learner, source, loss, buffers = parts
    # An index that the compiler knows to be at least 0 is never tested for counting from the end.
    for step in range(max(start, 0), stop):
        t, actions = max(buffers.schedule[step], 0) // STEP, buffers.schedule[step] % STEP
        label, weight = buffers.labels[t], buffers.weights[t] if len(buffers.weights) else 1.0
        issued = buffers.notes[min(t, len(buffers.notes) - 1)]
        note = issued if actions & PREDICT else buffers.spare_note
        played = buffers.spare_note[:0]
        if len(buffers.iterates) and actions & PREDICT:
            played = buffers.iterates[t % len(buffers.iterates)]

        ahead = 1 + buffers.tally.blanks + buffers.pending.rows
        ahead = buffers.ahead[t] if len(buffers.ahead) else ahead
        # However long it waited, a row is learned as the next after the newest label.
        row, verdict = source.fetch(t, ahead if actions & PREDICT else 1.0, learner, played)
        if verdict == BAD_ROW:
            return step * STEP + BAD_ROW
        if verdict == NOBODY_AWAKE:
            buffers.predictions[t] = buffers.losses[t] = math.nan
            continue
        if actions == PREDICT | SCORE:
            buffers.pending.rows += 1
        elif actions & LEARN and (verdict == FINE or math.isnan(label) or weight == 0):
            # A row with a new column comes back once there is room for it, and is counted then.
            buffers.pending.rows = max(buffers.pending.rows - 1, 0.0)
            buffers.tally.blanks = buffers.tally.blanks + 1 if math.isnan(label) else 0
        prediction = learner.predict(row, note)
        if not abs(prediction) <= LIMIT * LIMIT:
            return step * STEP + DIVERGED
        if actions & PREDICT:
            buffers.predictions[t], buffers.losses[t] = prediction, math.nan
        if math.isnan(label):
            continue

        if actions & SCORE:
            value = weight * loss.of_issued(buffers.predictions[t], issued, label)
            value = buffers.revealed[t] if len(buffers.revealed) else value
            if not (math.isfinite(value) and abs(label) <= LIMIT and 0 <= weight <= LIMIT):
                return step * STEP + BAD_LABEL
            buffers.losses[t] = value
            buffers.tally.loss += value
            buffers.tally.weight += weight
            buffers.tally.recent_loss = FADING * buffers.tally.recent_loss + value
            buffers.tally.recent_weight = FADING * buffers.tally.recent_weight + weight
        if actions & LEARN and weight > 0:
            if verdict != FINE:
                return step * STEP + NEW_COLUMN
            buffers.tally.learned += 1
            # Adding −0 changes no number, so unlike 0 this offset costs nothing.
            if learner.update(row, Feedback(prediction, label, weight, note, issued, loss, -0.0)):
                return step * STEP + REFRESH
    return 0
