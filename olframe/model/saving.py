"""A model's learner and its waiting rows as data, and back."""

from typing import Any

import numpy as np

from olframe.model.stepping import Stepper
from olframe.model.waiting import BlockQueue, WaitingRows
from olframe.state.damage import require
from olframe.state.players import export_player, was_migrated


def export_stepper(stepper: Stepper) -> dict[str, Any]:
    size = stepper.note_size
    return {
        "player": stepper.player and export_player(stepper.player),
        "waiting": stepper.waiting.export(stepper.learned, size),
        "queue": stepper.queue.export(size),
    }


def restore_stepper(stepper: Stepper, saved: dict[str, Any]) -> bool:
    """Say whether the waiting rows' notes are an earlier revision's, and must be written again."""
    player, waiting, queue = saved["player"], saved["waiting"], saved["queue"]
    if player:
        width = stepper.schema.features.width
        most = width if stepper.game.experts else 2 * (width + 1) + 1
        require(player["dim"] <= most, "the model outgrows its features")
        require(player.get("classes", 0) <= stepper.class_room, "a class has no name")
        stepper.player = stepper.imported(player)
    # A learner that has not started keeps no revision, and loses nothing by new notes.
    stale, size = not stepper.player or was_migrated(stepper.player, player), stepper.note_size
    if stale:
        waiting = waiting | {"notes": np.zeros((len(waiting["notes"]), size))}
        if queue["notes"] is not None:
            queue = queue | {"notes": np.zeros((len(queue["notes"]), size))}
    stepper.waiting = WaitingRows.restore(waiting, size)
    held = stepper.queue = BlockQueue.restore(queue, stepper.settings.delay, size)
    held.waiting = stepper.waiting
    if stale and held.rows is not None and len(held):
        held.notes = stepper.notes_on(held.rows, 0)
    return stale
