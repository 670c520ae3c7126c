"""A model's side that faces the engine: batches in its own coordinates go in, predictions out."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from olframe import jit
from olframe.data.classes import ManyClasses
from olframe.data.features import Features
from olframe.data.schema import Schema
from olframe.engine import pacing
from olframe.engine.classwise import fitted
from olframe.engine.engine import Engine
from olframe.engine.loop import PREDICT, SCORE, STEP
from olframe.engine.meters import choose_meters
from olframe.engine.pairing import note_size
from olframe.engine.player import Pass, Player, new_player
from olframe.errors import RowError
from olframe.geometry.vectors import Array
from olframe.model.terms import kept_terms
from olframe.model.waiting import BlockQueue, Issued, WaitingRows, gathered, labelled, table_id
from olframe.options import ModelOptions
from olframe.protocol.batch import Batch, concatenate
from olframe.protocol.environment import World
from olframe.protocol.events import Announced, RunStarted
from olframe.protocol.feature import Term
from olframe.protocol.game import Game
from olframe.protocol.result import Result
from olframe.registry.plugins import installed
from olframe.registry.specs import describe
from olframe.state.players import export_player, import_player

INTERCEPT = "(intercept)"


@attrs.frozen
class Observers:
    """Who follows a model's rounds."""

    meters: Sequence[Any] = ()
    subscribers: Sequence[Any] = ()


class Stepper:
    """A learner's state in a game, with the rows that wait and the engine that plays them.

    The player starts when the first row is learned, and grows as the schema does.
    """

    def __init__(self, schema: Schema, settings: ModelOptions, game: Game) -> None:
        self.schema, self.settings, self.game = schema, settings, game
        self.learner = schema.learner(settings.learner)
        self.player: Player | None = None
        self.waiting, self.queue = WaitingRows(), BlockQueue(settings.delay)
        self.observers, self.debug = Observers(), jit.interpreting()
        self.engine: Engine | None = None
        self._stand_in: tuple[tuple[int, ...], Player] | None = None

    @property
    def learned(self) -> int:
        return int(self.player.tally["learned"]) if self.player else 0

    @property
    def class_room(self) -> int:
        """For how many classes a player needs room."""
        return max(len(self.schema.classes.names), 1) if self.game.classes else 0

    @property
    def note_size(self) -> int:
        if self.player:
            return self.player.note_size
        return note_size(self.learner, attrs.evolve(self.game, classes=self.class_room))

    @property
    def blanks(self) -> int:
        """How many rows have been set aside without a label since the newest that had one."""
        # By key, a record's field is read in a fifth of the time, and this is once a row.
        return int(self.player.tally["blanks"]) if self.player else self.waiting.added

    @blanks.setter
    def blanks(self, count: int) -> None:
        if self.player:
            self.player.tally["blanks"] = count

    def blanks_after(self, entries: Iterable[Issued]) -> int:
        """What `blanks` will be once these waiting rows are learned."""
        forecast = [it.serial for it in entries if not math.isnan(it.prediction)]
        return min(self.blanks, self.waiting.added - 1 - max(forecast, default=-1))

    def learner_for(self, width: int) -> Player:
        """The player that learns rows of this width."""
        if self.player is None:
            features = self.schema.features
            self.player = self._new_player(width if features.nameless else features.first_width)
        return self.player

    def predictor_for(self, width: int) -> Player:
        """The player itself, or a copy that has room for the experts whom it has not met."""
        player = self.player
        if player and not (self.game.experts and width > player.game.dim):
            return player
        purpose = width, self.learned, self.class_room
        if not self._stand_in or self._stand_in[0] != purpose:
            with jit.interpreted(self.debug):
                stand_in = (
                    self.imported(export_player(player)) if player else self._new_player(width)
                )
                if stand_in.game.dim < width:
                    stand_in.grow(width)
            self._stand_in = purpose, stand_in
        return self._stand_in[1]

    def start(
        self, env: str, rounds: int | None = None, width: int = 0, queued: bool = False
    ) -> Engine:
        """Begin a run. If it is `queued`, blocks and delays hold its labels back."""
        player, observers = self.learner_for(width), self.observers
        world = World(player.game, (), names=fixed_names(self.schema.features, self.game.intercept))
        meters, delays = choose_meters(observers.meters), self.queue if queued else None
        self.engine = Engine(player, world, meters, observers.subscribers, delays=delays)
        self.engine.start(RunStarted(describe(self.settings.learner), env, rounds, 0, world))
        return self.engine

    def running(self, width: int = 0) -> Engine:
        return self.engine or self.start("rows", width=width)

    def finish(self) -> Result:
        engine, self.engine = self.running(), None
        return engine.finish()

    def learn(
        self,
        batches: Iterable[Batch],
        predictions: Array | None = None,
        iterates: Array | None = None,
    ) -> None:
        """Forecast and learn rows in turn. A `RowError` counts its row from the first of them."""

        def feed(batch: Batch, rows: slice) -> None:
            engine = self.running(batch.x.shape[1])
            outputs = (it if it is None else it[rows] for it in (predictions, iterates))
            first = engine.round
            try:
                engine.feed(batch, *outputs)
            except RowError as error:  # The engine counts from the start of its run.
                raise error.moved(-first) from None

        with jit.interpreted(self.debug):
            self._in_turn(batches, feed)

    def predict(
        self, batches: Iterable[Batch], predictions: Array, iterates: Array | None = None
    ) -> None:
        """Forecast rows by the kept model, and leave no trace."""

        def forecast(batch: Batch, rows: slice) -> None:
            player = self.predictor_for(batch.x.shape[1])
            held = 0 if iterates is None else len(batch)
            current = self._pass(player, batch, PREDICT, math.inf, iterates=held)
            predictions[rows] = current.issued(slice(None))
            if iterates is not None:
                iterates[rows] = current.iterates

        self._in_turn(batches, forecast)

    def try_out(self, player: Player, batches: Sequence[Batch]) -> None:
        """Raise what learning these rows would, and leave no trace."""
        tally = player.tally.copy()
        try:
            self._in_turn(batches, lambda batch, _: self._pass(player, batch, PREDICT | SCORE))
        finally:
            for name in tally.dtype.names:
                player.tally[name] = tally[name]

    def empty_predictions(self, count: int) -> Array:
        """An array for `learn` or `predict` to fill. Under softmax, a column for each class."""
        return np.empty((count, self.class_room) if self.game.classes else count)

    def classes(self, player: Player | None = None) -> tuple[Sequence[Any], Array]:
        """Under softmax, the labels and the numbers of the classes that take part, as shown."""
        known: Any = self.schema.classes
        player = player or self.predictor_for(self.schema.features.width)
        return known.among(player.state.met)

    def make_class_room(self, player: Player | None = None) -> None:
        if isinstance(known := self.schema.classes, ManyClasses) and (it := player or self.player):
            with jit.interpreted(self.debug):
                it.make_class_room(len(known.labels), known.declared)

    def announce(self, topic: str, message: str) -> None:
        event = Announced(self.engine.round if self.engine else 0, topic, message)
        installed().hooks(self.observers.subscribers).olframe_announced(event=event)

    def awaits(self, positions: Array) -> Array:
        """Whether each of a table's rows can still be given a label."""
        set_aside = [table_id(position) in self.waiting.by_id for position in positions.tolist()]
        return self.queue.holds(positions) | np.array(set_aside, bool)

    def label(self, positions: Array, labels: Array, weights: Array) -> None:
        """Learn a table's rows that were set aside. Those in the queue wait for their turn."""
        queued = self.queue.holds(positions)
        self.queue.label(positions[queued], labels[queued], weights[queued])
        if not queued.all():
            ids = list(map(table_id, positions[~queued].tolist()))
            self.learn_waiting(ids, labels[~queued], weights[~queued])

    def learn_waiting(self, ids: Sequence[Any], labels: Any, weights: Any) -> None:
        """For rows that wait as batches."""
        entries = list(map(self.waiting.find, ids))
        rows = labelled(gathered(entries), slice(None), labels, weights)
        predictions = np.array([it.prediction for it in entries])
        blanks = self.blanks_after(entries)
        size = max(len(it.note) for it in entries)
        self.learn_late(rows, predictions, np.array([fitted(it.note, size) for it in entries]))
        self.blanks = blanks
        for id in ids:
            del self.waiting.by_id[id]

    def learn_late(self, rows: Batch, predictions: Array, notes: Array) -> None:
        with jit.interpreted(self.debug):
            self.make_class_room()
            engine = self.running(rows.x.shape[1])
            engine.feed_late(self._with_every_expert(rows), predictions, notes)

    def flush(self) -> None:
        """Learn the labels that blocks and delays still hold back."""
        if self.player and len(self.queue):
            self.make_class_room()
            self.queue.flush(self.player)

    def start_again(self, batches: Iterable[Batch]) -> None:
        """Forget all that was learned, and learn these rows."""
        self.player = self.engine = self._stand_in = None
        self.learn(map(self._with_every_expert, batches))

    def point(self) -> Array:
        """The kept model, with an entry for each of the schema's features.

        Under softmax it has a row for each of `classes()`.
        """
        width = self.schema.features.width
        kept = fitted(self.predictor_for(width).kept(), self.game.intercept + width)
        return kept[self.classes()[1]] if self.game.classes else kept

    def terms(self) -> list[list[Term]]:
        """What the kept model adds to `point()`: one list, or one for each of `classes()`."""
        terms = kept_terms(self.predictor_for(self.schema.features.width))
        return [terms[k] for k in self.classes()[1]] if self.game.classes else terms

    def bias(self) -> float:
        return self.player.bias() if self.player and self.game.experts else 0.0

    def notes_on(self, rows: Batch, waiting: int) -> Array:
        """What the learner would now note of rows that follow this many without labels."""
        rows = self._with_every_expert(rows)
        player = self.predictor_for(rows.x.shape[1])
        notes = np.zeros((len(rows), player.note_size))
        return self._pass(player, rows, PREDICT, waiting, notes=notes).notes

    def imported(self, saved: dict[str, Any]) -> Player:
        with jit.interpreted(self.debug):
            return import_player(self.learner, self.game, saved)

    def _with_every_expert(self, rows: Batch) -> Batch:
        """Those who have joined since the rows were forecast were asleep."""
        nobody = Batch(np.empty((0, self.schema.features.width)))
        return concatenate([rows, nobody]) if self.game.experts else rows

    def _in_turn(self, batches: Iterable[Batch], play: Callable[[Batch, slice], Any]) -> None:
        """Play batches of a size that suits the engine, each with its place among all the rows."""
        self.make_class_room()
        done, size = 0, self.note_size if self.game.classes else 0
        for batch in pacing.limited(batches, None, size):
            try:
                play(batch, slice(done, done + len(batch)))
            except RowError as error:
                # A row that an earlier call left in the queue comes before the first of these.
                raise error.moved(max(done, -error.row)) from None
            done += len(batch)

    def _pass(
        self, player: Player, batch: Batch, actions: int, waiting: float = 0, **options: Any
    ) -> Pass:
        """Take the same actions on each row. Features that the player lacks have no effect."""
        room = player.game.dim - self.game.intercept
        if not batch.sparse and batch.x.shape[1] > room:
            awake = None if batch.awake is None else batch.awake[:, :room]
            batch = attrs.evolve(batch, x=batch.x[:, :room], awake=awake)
        with jit.interpreted(self.debug):
            current = Pass(player, batch, np.arange(len(batch)) * STEP + actions, **options)
        current.follow(waiting)
        current.play(0, len(batch))
        return current

    def _new_player(self, width: int) -> Player:
        game = attrs.evolve(self.game, dim=max(width, 1) + self.game.intercept)
        with jit.interpreted(self.debug):
            self.make_class_room(player := new_player(self.learner, game))
        return player


def coordinate_names(features: Features, intercept: bool, coordinates: Iterable[int]) -> list[str]:
    """The names of some coordinates, which are given in rising order."""
    coordinates = list(map(int, coordinates))
    places = [at - intercept for at in coordinates if at >= intercept]
    return [INTERCEPT] * (len(coordinates) - len(places)) + features.names(places)


def fixed_names(features: Features, intercept: bool) -> tuple[str, ...] | None:
    """Every coordinate's name, if a table's header alone settles them."""
    if features.categories or not features.numbers:
        return None
    return tuple(coordinate_names(features, intercept, range(intercept + features.width)))
