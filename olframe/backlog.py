"""Labels that come late: rows wait here between their forecast and their lesson."""

from typing import Any

import attrs
import numpy as np

from olframe.arrays import Array
from olframe.batch import Batch, concatenate
from olframe.loop import LEARN, PREDICT, SCORE, STEP
from olframe.player import Hand, Player


@attrs.define
class Backlog:
    """A block is learned just before the forecast of the block `delay + 1` after it.

    Where a batch numbers no blocks, each row is one.
    """

    delay: int = attrs.field(default=0, validator=attrs.validators.ge(0))
    rows: Batch | None = None
    """The rows that were forecast and are not yet learned."""
    notes: Array | None = None

    def __len__(self) -> int:
        return 0 if self.rows is None else len(self.rows)

    def lay(self, player: Player, batch: Batch, **options: Any) -> tuple[Hand, Array | None]:
        """A hand of the waiting rows and then `batch`'s, and the step that predicts each new row.

        The steps are None when no label is late, so that row t takes step t alone.
        """
        if self.delay == 0 and batch.block is None and self.rows is None:
            return Hand(player, batch, **options), None
        waiting, notes = len(self), np.zeros((len(self) + len(batch), player.note_size))
        if self.rows is not None:
            batch = concatenate([self.rows, batch], np.nan if player.game.experts else 0.0)
            notes[:waiting] = self.notes
        blocks = np.arange(len(batch)) if batch.block is None else batch.block
        learned_before = np.searchsorted(blocks, blocks[waiting:] - self.delay)
        steps = np.arange(len(batch) - waiting) + learned_before
        agenda = np.zeros(steps[-1] + 1, np.int64)
        agenda[steps] = np.arange(waiting, len(batch)) * STEP + (PREDICT | SCORE)
        agenda[agenda == 0] = np.arange(learned_before[-1]) * STEP + LEARN
        return Hand(player, batch, agenda, notes, **options), steps

    def keep(self, hand: Hand, steps_taken: int) -> None:
        """Hold the rows that these steps of a hand have predicted and not learned."""
        taken = hand.agenda[:steps_taken]
        start = int(np.count_nonzero(taken & LEARN))
        stop = int(taken[-1] // STEP) + 1
        self.rows, self.notes = hand.batch.rows(start, stop), hand.notes[start:stop]

    def flush(self, player: Player) -> None:
        """Learn every waiting row."""
        if self.rows is not None:
            agenda = np.arange(len(self)) * STEP + LEARN
            Hand(player, self.rows, agenda, self.notes).play(0, len(agenda))
        self.rows = self.notes = None
