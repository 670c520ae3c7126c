"""A learner in a game, and batches laid before it."""

import math
from typing import Any

import attrs
import numpy as np

from olframe import native, states
from olframe.arrays import Array
from olframe.batch import Batch
from olframe.dealers import NEW_COLUMN, dealer_for
from olframe.errors import InputError
from olframe.game import MAX_DIM, Game
from olframe.learner import Learner, make_state
from olframe.loop import LEARN, PLAY, REFRESH, STEP, Sheet, play_steps
from olframe.loss import loss_routine
from olframe.refusals import refusal

# Sparse rows grow the dimension by at least this factor, so that growing costs linear time in all.
GROWTH = 1.25


class Player:
    """A learner's state in a game, and the total loss of the rounds scored so far."""

    def __init__(self, learner: Learner, game: Game) -> None:
        self.learner, self.game = learner, game
        self.state = make_state(learner, game)
        self.note_size = learner.note_size(game)
        self.loss = loss_routine(game.loss)
        self.tally = native.scalars(loss=0.0, weight=0.0, learned=0)

    def iterate(self) -> Array:
        """The point that the learner now plays."""
        out = np.zeros(self.game.dim)
        native.bind(_write_iterate, (self.state, out))(0, 0)
        return out

    def grow(self, dim: int) -> None:
        game = attrs.evolve(self.game, dim=dim)
        grown = states.inherit(make_state(self.learner, game), self.state)
        self.state, self.game = grown, game

    def export(self) -> dict[str, Any]:
        """The state and the tally as plain data. The arrays are not copies."""
        tally, state = states.export(self.tally), states.export(self.state)
        return {"dim": self.game.dim, "tally": tally, "state": state}

    def restore(self, saved: dict[str, Any]) -> None:
        self.game = attrs.evolve(self.game, dim=saved["dim"])
        self.state = states.restore(make_state(self.learner, self.game), saved["state"])
        states.restore(self.tally, saved["tally"])


@native.kernel
def _write_iterate(parts: tuple[Any, Array], first: int, second: int) -> None:
    parts[0].iterate(parts[1])


class Hand:
    """A batch laid before a player, with an agenda: which row to predict or learn at each step.

    By default each row is predicted, scored and learned in turn. Dense rows wider than the game
    grow it at once; a sparse row grows it only when it is learned.
    """

    def __init__(
        self,
        player: Player,
        batch: Batch,
        agenda: Array | None = None,
        notes: Array | None = None,
        iterates: int = 0,
        opponent: Any = None,
    ) -> None:
        """`notes` has a row for each of the batch's. Row t's play goes to `iterates[t % n]`."""
        self.player, self.batch, self._opponent = player, batch, opponent
        width = batch.x.shape[1] + player.game.intercept
        if width > player.game.dim and not (batch.sparse or player.game.reacting):
            player.grow(width)
        self.agenda = np.arange(PLAY, len(batch) * STEP, STEP) if agenda is None else agenda
        self.notes = np.zeros((1, player.note_size)) if notes is None else notes
        self.predictions, self.losses = np.empty((2, len(batch)))
        self.iterates = np.empty((iterates, 0))
        self._game: Game | None = None
        self._state: Any = None

    def play(self, start: int, stop: int) -> None:
        """Take the agenda's steps from `start` up to `stop`."""
        while start < stop:
            if self._state is not self.player.state:
                self._bind()
            if not (handover := self._steps(start, stop)):
                return
            native.raise_failure()
            step, reason = divmod(handover, STEP)
            self._take_over(step, reason)
            start = step + 1

    def _take_over(self, step: int, reason: int) -> None:
        player, entry = self.player, self.agenda[step]
        row = int(entry // STEP)
        if reason == REFRESH:
            player.state = states.refresh(player.state)
        elif reason == NEW_COLUMN:
            first, wider = player.game.intercept, math.ceil(GROWTH * player.game.dim)
            columns = self.batch.x.rows(row, row + 1).indices
            if columns.min() < 0 or columns.max() >= MAX_DIM:
                raise refusal(player.game, self.batch, row, reason)
            player.grow(max(int(columns.max()) + 1 + first, min(wider, MAX_DIM)))
            self.agenda[step] = row * STEP + LEARN
            try:
                self.play(step, step + 1)
            finally:
                self.agenda[step] = entry
        else:
            raise refusal(player.game, self.batch, row, reason)

    def _bind(self) -> None:
        player, batch = self.player, self.batch
        if self._game is not player.game:
            game = self._game = player.game
            if game.experts and (batch.sparse or batch.x.shape[1] != game.dim):
                raise InputError(f"forecasts must be a dense table of {game.dim} experts")
            self.dealer = dealer_for(game, batch, self._opponent)
            kept, self.iterates = self.iterates, np.zeros((len(self.iterates), game.dim))
            self.iterates[:, : kept.shape[1]] = kept
        sheet = Sheet(
            self.agenda,
            batch.y,
            np.empty(0) if batch.weight is None else batch.weight,
            self.predictions,
            self.losses,
            self.dealer.losses if player.game.reacting else np.empty(0),
            self.notes,
            np.zeros(player.note_size),
            self.iterates,
            player.tally,
        )
        self._state = player.state
        self._steps = native.bind(play_steps, (player.state, self.dealer, player.loss, sheet))
