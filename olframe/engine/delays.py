"""Delayed feedback: rows wait here between their forecast and their label."""

from typing import Any

import attrs
import numpy as np

from olframe.engine.classwise import fitted
from olframe.engine.loop import LEARN, PREDICT, SCORE, STEP
from olframe.engine.player import Pass, Player
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch, concatenate


@attrs.define
class DelayedFeedback:
    """A block is learned just before the forecast of the block `delay + 1` after it.

    Where a batch numbers no blocks, each row is one.
    """

    delay: int = attrs.field(default=0, validator=attrs.validators.ge(0))
    rows: Batch | None = None
    """The rows that were forecast and are not yet learned."""
    notes: Array | None = None

    def __len__(self) -> int:
        return 0 if self.rows is None else len(self.rows)

    def schedule(self, player: Player, batch: Batch, **options: Any) -> tuple[Pass, Array | None]:
        """A pass over the waiting rows and then `batch`'s, and the step that predicts each new row.

        The steps are None when no label is late, so that row t takes step t alone.
        """
        if self.delay == 0 and batch.block is None and self.rows is None:
            return Pass(player, batch, **options), None
        if player.game.reveals != "function":
            # A late row is learned at the point that the state then holds, which was never played.
            raise InputError(f"a game that reveals only the {player.game.reveals} takes no delay")
        waiting, notes = len(self), np.zeros((len(self) + len(batch), player.note_size))
        if self.rows is not None and self.notes is not None:
            batch = concatenate([self.rows, batch])
            notes[:waiting] = fitted(self.notes, player.note_size)
        blocks = np.arange(len(batch)) if batch.block is None else batch.block
        learned_before = np.searchsorted(blocks, blocks[waiting:] - self.delay)
        steps = np.arange(len(batch) - waiting) + learned_before
        schedule = np.zeros(steps[-1] + 1, np.int64)
        schedule[steps] = np.arange(waiting, len(batch)) * STEP + (PREDICT | SCORE)
        schedule[schedule == 0] = np.arange(learned_before[-1]) * STEP + LEARN
        current = Pass(player, batch, schedule, notes, **options)
        current.follow(self.forecasts(player))
        return current, steps

    def forecasts(self, player: Player) -> int:
        """How many of the waiting rows got one. A row with no expert awake did not."""
        if self.rows is None or self.rows.sparse or not player.game.experts:
            return len(self)
        levels = 1.0 if self.rows.awake is None else self.rows.awake
        return int(np.count_nonzero((~np.isnan(self.rows.x) & (levels > 0)).any(axis=1)))

    def keep(self, current: Pass, steps_taken: int) -> None:
        """Hold the rows that these steps of a pass have predicted and not learned."""
        taken = current.schedule[:steps_taken]
        start = int(np.count_nonzero(taken & LEARN))
        stop = int(taken[-1] // STEP) + 1
        self.rows, self.notes = current.batch.rows(start, stop), current.notes[start:stop]

    def flush(self, player: Player) -> None:
        """Learn every waiting row."""
        if self.rows is not None:
            schedule = np.arange(len(self)) * STEP + LEARN
            Pass(player, self.rows, schedule, self.notes).play(0, len(schedule))
        self.rows = self.notes = None
