"""A learner in a game, and its passes over batches."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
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
from olframe.engine.renumbering import (
    FIRST_ROOM,
    NARROW,
    Renumbering,
    can_renumber,
    is_scattered,
    renumbering,
    renumbering_source,
    require_no_waste,
    require_room_for,
)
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
    """A learner's state in a game, and the total loss of the rounds scored so far.

    While it has `numbers`, the state has coordinates only for the features that have occurred. All
    that the player is given and gives back is in the game's coordinates even so.
    """

    def __init__(
        self,
        learner: Learner,
        game: Game,
        numbers: Renumbering | None = None,
        may_renumber: bool = True,
    ) -> None:
        self.learner, self.game, self.numbers = learner, game, numbers
        self.may_renumber = may_renumber
        self.state = make_state(learner, self._own_game)
        self.note_size = note_size(learner, game)
        self.loss = loss_routine(game.loss.for_one_class())
        self.tally = jit.scalars(
            loss=0.0, weight=0.0, learned=0, blanks=0, recent_loss=0.0, recent_weight=0.0
        )

    def iterate(self) -> Array:
        """The point that the learner now plays."""
        return self._spread(_iterate(self.state, self._own_game.dim))

    def kept(self) -> Array:
        """The model to keep for rows far ahead, with a row for each class if there are many."""
        dim = self._own_game.dim
        if self.game.classes:
            return self._spread(np.array([_kept(member, dim) for member in self.state.members]))
        return self._spread(_kept(self.state, dim))

    def bias(self) -> float:
        """What the kept model adds to the weighted sum of the experts' forecasts."""
        return float(self.state.bias()) if hasattr(self.state, "bias") else 0.0

    def findings(self) -> Findings:
        found = Findings(**states.findings(self.state))
        if self.numbers is None:
            return found
        places = self.numbers.coordinates
        wild = {int(places[at]): count for at, count in found.wild_values.items()}
        codes = {int(places[at]): code for at, code in found.gap_codes.items()}
        return attrs.evolve(found, wild_values=wild, gap_codes=codes)

    def grow(self, dim: int) -> None:
        game = attrs.evolve(self.game, dim=dim)
        if self.numbers is None:
            self.state = states.inherit(make_state(self.learner, game), self.state)
        self.game = game

    def make_room(self, width: int) -> None:
        """Grow, for sparse rows with this many columns."""
        if (needed := width + self.game.intercept) > self.game.dim:
            self.grow(_grown(self.game.dim, needed))

    def admit(self, columns: Array, values: Array) -> None:
        """Make room for a row that is about to be learned."""
        width, first = int(columns.max()) + 1, self.game.intercept
        present, learned = columns[np.abs(values) > 0] + first, int(self.tally.learned)
        occurred = min(self.game.dim, learned * len(columns)) + len(present)
        numbers = self.numbers
        if numbers is None or learned == 0:
            if not is_scattered(max(self.game.dim, width + first), occurred):
                self.show_every_feature()
                numbers = None
            elif numbers is None and self.may_renumber and can_renumber(self.learner, self.game):
                known = self.game.dim if learned else first
                numbers = renumbering(np.arange(known), max(known, FIRST_ROOM))
        if numbers is not None:
            self._number(numbers, numbers.lacking(present))
        self.make_room(width)

    def show_every_feature(self) -> None:
        """Unless it has learned without some. Rows that are dense have them all."""
        if self.numbers is not None and self.tally.learned == 0:
            with _refusals_explained(self.learner, self.game):
                self._start_again(self.game)
            self.numbers = None

    def make_class_room(self, classes: int, declared: int = 0) -> None:
        """Grow, for labels below this number. The first `declared` take part before they come."""
        if 0 < (known := self.game.classes) < classes:
            own = attrs.evolve(self._own_game, classes=classes)
            self.state = self.state.with_more(class_states(self.learner, own, known))
            self.game = attrs.evolve(self.game, classes=classes)
            self.note_size = note_size(self.learner, own)
        if declared:
            self.state.met[:declared] = True

    def require_room_for(self, batch: Batch) -> None:
        """Refuse at once sparse rows to whose features it would fail to grow."""
        if batch.sparse and batch.x.shape[1] > NARROW and not self._skips_zeros:
            require_room_for(self.learner, self._own_game, batch)

    def require_no_waste(self, batch: Batch) -> None:
        if self.may_renumber and not self._skips_zeros:
            require_no_waste(self.learner, self.state, self.game, batch)

    @property
    def _skips_zeros(self) -> bool:
        return self.learner.skips_zeros(self.game.for_one_class())

    @property
    def _own_game(self) -> Game:
        """As the state knows it."""
        if self.numbers is None:
            return self.game
        return attrs.evolve(self.game, dim=len(self.numbers.coordinates))

    def _spread(self, points: Array) -> Array:
        return points if self.numbers is None else self.numbers.spread(points, self.game.dim)

    def _number(self, numbers: Renumbering, new: Array) -> None:
        room, needed = len(numbers.coordinates), int(numbers.used.count) + len(new)
        # A bank knows by the state's change that its shared player has become one member's.
        is_first = numbers is not self.numbers or numbers.used.count == self.game.intercept
        if is_first or needed > room:
            numbers = renumbering(numbers.known(), _grown(room, needed))
            own = attrs.evolve(self.game, dim=len(numbers.coordinates))
            if self.tally.learned:
                self.state = states.inherit(make_state(self.learner, own), self.state)
            else:
                self._start_again(own)
        numbers.add(new)
        self.numbers = numbers

    def _start_again(self, game: Game) -> None:
        state = make_state(self.learner, game)
        if game.classes:
            state.met[:] = self.state.met
        self.state = state


def new_player(learner: Learner, game: Game) -> Player:
    """A player for this game; or a refusal that gives the reason and the learners that would do.

    In a wide game the state may start small, until the first rows show whether they are sparse.
    """
    with _refusals_explained(learner, game):
        starts_small = game.dim > NARROW and can_renumber(learner, game)
        intercept = np.arange(int(game.intercept))
        return Player(learner, game, renumbering(intercept, FIRST_ROOM) if starts_small else None)


@contextmanager
def _refusals_explained(learner: Learner, game: Game) -> Iterator[None]:
    try:
        yield
    except UnsuitableError as reason:
        others = ", ".join(suitable_learners(game))
        raise UnsuitableError(
            f"{describe(learner)} cannot play this game: {reason}. These can: {others}"
        ) from None


def _grown(dim: int, needed: int) -> int:
    return max(needed, min(math.ceil(GROWTH * dim), MAX_DIM))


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
        if not (batch.sparse or player.game.reacting):
            player.show_every_feature()
            if width > player.game.dim:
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
            if self._state is not self.player.state or self._game is not self.player.game:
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
            x = self.batch.x.rows(row, row + 1) if self.batch.sparse else self.batch.x[row]
            columns, values = (x.indices, x.data) if self.batch.sparse else (np.arange(len(x)), x)
            if columns.min() < 0 or columns.max() >= MAX_DIM:
                raise refusal(player.game, self.batch, row, reason)
            player.admit(columns, values)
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
            if batch.sparse and game.dim > NARROW and player.numbers is None:
                player.require_no_waste(batch)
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
        source = self.source
        if player.numbers is not None:
            source = renumbering_source(source, player.numbers)
        source = telling(source, player.state, player.game, self._hints)
        with jit.interpreted(self._interpreted):
            self._steps = jit.bind(play_steps, (player.state, source, loss, buffers))
