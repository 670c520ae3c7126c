"""The one loop that plays every round, whatever the interface."""

import math
from typing import Any, NamedTuple

from olframe.arrays import Array
from olframe.dealers import BAD_ROW, FINE, LIMIT, NEW_COLUMN, NOBODY_AWAKE
from olframe.loss import VALUE, LossRoutine
from olframe.native import kernel
from olframe.rows import Feedback

# A step of an agenda is `row * STEP + actions`.
PREDICT, SCORE, LEARN, STEP = 1, 2, 4, 8
PLAY = PREDICT | SCORE | LEARN

# Why the loop may stop early, beside the dealers' verdicts.
REFRESH, BAD_LABEL, DIVERGED = range(BAD_ROW + 1, BAD_ROW + 4)


class Sheet(NamedTuple):
    """What the loop reads and writes, by row.

    `notes` has one row if no label comes late. `revealed` holds an opponent's losses, if any.
    """

    agenda: Array
    labels: Array
    weights: Array
    predictions: Array
    losses: Array
    revealed: Array
    notes: Array
    spare_note: Array
    iterates: Array
    tally: Any


@kernel
def play_steps(parts: tuple[Any, Any, LossRoutine, Sheet], start: int, stop: int) -> int:
    """Take some steps of the agenda. Return 0, or `step * STEP + reason` to hand over to Python."""
    learner, dealer, loss, sheet = parts
    for step in range(start, stop):
        t, actions = sheet.agenda[step] // STEP, sheet.agenda[step] % STEP
        label, weight = sheet.labels[t], sheet.weights[t] if len(sheet.weights) else 1.0
        issued = sheet.notes[min(t, len(sheet.notes) - 1)]
        note = issued if actions & PREDICT else sheet.spare_note
        played = sheet.spare_note[:0]
        if len(sheet.iterates) and actions & PREDICT:
            played = sheet.iterates[t % len(sheet.iterates)]

        row, verdict = dealer.deal(t, learner, played)
        if verdict == BAD_ROW:
            return step * STEP + BAD_ROW
        if verdict == NOBODY_AWAKE:
            sheet.predictions[t] = sheet.losses[t] = math.nan
            continue
        prediction = learner.predict(row, note)
        if not abs(prediction) <= LIMIT * LIMIT:
            return step * STEP + DIVERGED
        if actions & PREDICT:
            sheet.predictions[t], sheet.losses[t] = prediction, math.nan
        if math.isnan(label):
            continue

        if actions & SCORE:
            value = weight * loss.call(VALUE, sheet.predictions[t], label)
            value = sheet.revealed[t] if len(sheet.revealed) else value
            if not (math.isfinite(value) and abs(label) <= LIMIT and 0 <= weight <= LIMIT):
                return step * STEP + BAD_LABEL
            sheet.losses[t] = value
            sheet.tally.loss += value
            sheet.tally.weight += weight
        if actions & LEARN and weight > 0:
            if verdict != FINE:
                return step * STEP + NEW_COLUMN
            sheet.tally.learned += 1
            if learner.update(row, Feedback(prediction, label, weight, note, issued, loss, 0.0)):
                return step * STEP + REFRESH
    return 0
