"""A learner in a game, and its passes over batches."""

import math
from typing import Any

import attrs
import numpy as np

from olframe import jit
from olframe.engine import states
from olframe.engine.classwise import ClassLoss, fitted, scores_in
from olframe.engine.loop import LEARN, PLAY, REFRESH, STEP, Buffers, play_steps
from olframe.engine.pairing import class_states, make_state, note_size, suitable_learners
from olframe.engine.plain import PlainState
from olframe.engine.refusals import refusal
from olframe.engine.sources import NEW_COLUMN, source_for
from olframe.engine.telling import checked_hints, telling
from olframe.errors import InputError, UnsuitableError
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch
from olframe.protocol.findings import Findings
from olframe.protocol.game import MAX_DIM, Game
from olframe.protocol.learner import Learner
from olframe.protocol.loss import loss_routine
from olframe.registry.specs import describe

# Sparse rows grow the dimension by at least this factor, so that growing costs linear time in all.
GROWTH = 1.25


class Player:
    """A learner's state in a game, and the total loss of the rounds scored so far."""

    def __init__(self, learner: Learner, game: Game) -> None:
        self.learner, self.game = learner, game
        self.state = make_state(learner, game)
        self.note_size = note_size(learner, game)
        self.loss = loss_routine(game.loss.for_one_class())
        self.tally = jit.scalars(
            loss=0.0, weight=0.0, learned=0, blanks=0, recent_loss=0.0, recent_weight=0.0
        )

    def iterate(self) -> Array:
        """The point that the learner now plays."""
        return _iterate(self.state, self.game.dim)

    def kept(self) -> Array:
        """The model to keep for rows far ahead, with a row for each class if there are many."""
        if self.game.classes:
            return np.array([_kept(member, self.game.dim) for member in self.state.members])
        return _kept(self.state, self.game.dim)

    def bias(self) -> float:
        """What the kept model adds to the weighted sum of the experts' forecasts."""
        return float(self.state.bias()) if hasattr(self.state, "bias") else 0.0

    def findings(self) -> Findings:
        return Findings(**states.findings(self.state))

    def grow(self, dim: int) -> None:
        game = attrs.evolve(self.game, dim=dim)
        grown = states.inherit(make_state(self.learner, game), self.state)
        self.state, self.game = grown, game

    def make_room(self, width: int) -> None:
        """Grow, for sparse rows with this many columns."""
        if (needed := width + self.game.intercept) > self.game.dim:
            self.grow(max(needed, min(math.ceil(GROWTH * self.game.dim), MAX_DIM)))

    def make_class_room(self, classes: int, declared: int = 0) -> None:
        """Grow, for labels below this number. The first `declared` take part before they come."""
        if 0 < (known := self.game.classes) < classes:
            game = attrs.evolve(self.game, classes=classes)
            self.state = self.state.with_more(class_states(self.learner, game, known))
            self.game, self.note_size = game, note_size(self.learner, game)
        if declared:
            self.state.met[:declared] = True


def new_player(learner: Learner, game: Game) -> Player:
    """A player for this game; or a refusal that gives the reason and the learners that would do."""
    try:
        return Player(learner, game)
    except UnsuitableError as reason:
        others = ", ".join(suitable_learners(game))
        raise UnsuitableError(
            f"{describe(learner)} cannot play this game: {reason}. These can: {others}"
        ) from None


def _kept(state: Any, dim: int) -> Array:
    """For most learners it is the point now played."""
    if not hasattr(state, "keep"):
        return _iterate(state, dim)
    state.keep(out := np.zeros(dim))
    return out


def _iterate(state: Any, dim: int) -> Array:
    jit.bind(_write_iterate, (state, out := np.zeros(dim)))(0, 0)
    jit.raise_failure()
    return out


@jit.kernel
def _write_iterate(parts: tuple[Any, Array], first: int, second: int) -> None:
    parts[0].iterate(parts[1])


class Pass:
    """A player's pass over a batch. Its schedule says which row to predict or learn at each step.

    By default each row is predicted, scored and learned in turn. Dense rows wider than the game
    grow it at once; a sparse row grows it only when it is learned.
    """

    def __init__(
        self,
        player: Player,
        batch: Batch,
        schedule: Array | None = None,
        notes: Array | None = None,
        iterates: int = 0,
        opponent: Any = None,
        ahead: Array | None = None,
    ) -> None:
        """`notes` has a row for each of the batch's. Row t's play goes to `iterates[t % n]`."""
        self.player, self.batch, self._opponent = player, batch, opponent
        width = batch.x.shape[1] + player.game.intercept
        if width > player.game.dim and not (batch.sparse or player.game.reacting):
            player.grow(width)
        self.schedule = np.arange(PLAY, len(batch) * STEP, STEP) if schedule is None else schedule
        noted = len(batch) if player.game.classes else 1
        self.notes = np.zeros((noted, player.note_size)) if notes is None else notes
        self.predictions, self.losses = np.empty((2, len(batch)))
        self.iterates = np.empty((iterates, 0))
        self._ahead = np.empty(0) if ahead is None else ahead
        self._pending = jit.scalars(rows=0.0)
        self._game: Game | None = None
        self._state: Any = None
        self._interpreted = jit.interpreting()

    def follow(self, waiting: float) -> None:
        """Say that this many rows have been forecast, and still wait for their turn.

        With infinitely many, the forecasts are the kept model's.
        """
        self._pending.rows = waiting

    def issued(self, rows: slice) -> Array:
        """Some rows' predictions. Under the softmax loss each is a score for every class."""
        classes = self.player.game.classes
        return scores_in(self.notes[rows], classes) if classes else self.predictions[rows]

    def play(self, start: int, stop: int) -> None:
        """Take the schedule's steps from `start` up to `stop`."""
        while start < stop:
            if self._state is not self.player.state:
                self._bind()
            handover = self._steps(start, stop)
            if jit.failures:
                jit.raise_failure()
            if not handover:
                return
            step, reason = divmod(handover, STEP)
            self._take_over(step, reason)
            start = step + 1

    def _take_over(self, step: int, reason: int) -> None:
        player, entry = self.player, self.schedule[step]
        row = int(entry // STEP)
        if reason == REFRESH:
            player.state = states.refresh(player.state)
            jit.raise_failure()
        elif reason == NEW_COLUMN:
            columns = self.batch.x.rows(row, row + 1).indices
            if columns.min() < 0 or columns.max() >= MAX_DIM:
                raise refusal(player.game, self.batch, row, reason)
            player.make_room(int(columns.max()) + 1)
            self.schedule[step] = row * STEP + LEARN
            try:
                self.play(step, step + 1)
            finally:
                self.schedule[step] = entry
        else:
            raise refusal(player.game, self.batch, row, reason)

    def _bind(self) -> None:
        player, batch = self.player, self.batch
        if self._game is not player.game:
            game = self._game = player.game
            if game.experts and (batch.sparse or batch.x.shape[1] != game.dim):
                raise InputError(f"forecasts must be a dense table of {game.dim} experts")
            opponent = self._opponent
            if (
                game.reacting
                and isinstance(player.state, PlainState)
                and player.state.needs_function
            ):
                opponent = player.state.window.value
                opponent.opponent = self._opponent
            self.source, self._hints = source_for(game, batch, opponent), checked_hints(game, batch)
            kept, self.iterates = self.iterates, np.zeros((len(self.iterates), game.dim))
            self.iterates[:, : kept.shape[1]] = kept
        loss: Any = player.loss
        if classes := player.game.classes:
            loss = ClassLoss(loss, np.zeros(classes))
            self.notes = fitted(self.notes, player.note_size)
        buffers = Buffers(
            self.schedule,
            batch.y,
            np.empty(0) if batch.weight is None else batch.weight,
            self.predictions,
            self.losses,
            self.source.losses if player.game.reacting else np.empty(0),
            self._ahead,
            self.notes,
            np.zeros(player.note_size),
            self.iterates,
            player.tally,
            self._pending,
        )
        self._state = player.state
        source = telling(self.source, player.state, player.game, self._hints)
        with jit.interpreted(self._interpreted):
            self._steps = jit.bind(play_steps, (player.state, source, loss, buffers))
