"""The part of a model that takes one row at a time, and whose labels may come later."""

import datetime
import math
import threading
import time
import warnings
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from olframe import jit
from olframe.data.cells import is_real
from olframe.data.matrices import is_table, numeric
from olframe.data.records import Cells, RecordReader, is_record
from olframe.engine.classwise import fitted
from olframe.engine.sources import LIMIT
from olframe.errors import InputError, RowError
from olframe.geometry.vectors import Array
from olframe.model.labels import Labels
from olframe.model.rows import columns_and_values, encode_row
from olframe.model.single import (
    FORECAST,
    FORECAST_AND_LEARN,
    LEARN_LATE,
    RowPass,
    RowPasses,
    is_narrow,
)
from olframe.model.stepping import Stepper
from olframe.model.waiting import Issued, gathered
from olframe.protocol.batch import Batch
from olframe.protocol.loss import Loss
from olframe.protocol.parameters import whole
from olframe.registry.specs import describe

Moment = float | datetime.datetime


class ServingModel:
    """`Model` extends it, and does not hold one, since one more call would slow each row."""

    def _serve(self, stepper: Stepper) -> None:
        self.stepper, self.schema, self._lock = stepper, stepper.schema, threading.RLock()
        self._records, self._passes = RecordReader(self.schema), RowPasses(self.schema)
        self._labels = Labels(stepper, self._records, self._swap_sides)
        self._loss = loss = stepper.game.loss
        self._takes_floats = not loss.has_classes
        self._shows_predictions = type(loss).output is Loss.output
        self._is_unobserved = False
        """Whether a row may be learned with no word to anyone."""

    def predict_one(self, x: Any, id: Hashable | None = None, at: Moment | None = None) -> Any:
        """The forecast of the next row. Under the softmax loss, each class's probability.

        With an `id`, the row waits for `learn_one(id=…, y=…)`, since the time `at` or else now.
        The rows that so wait, since the newest label, say how far ahead this one lies.
        """
        self._lock.acquire()  # Quicker than `with`, by a tenth of a row's time.
        try:
            row = self._forecast(x)
            if id is not None:
                self._wait(id, x, row, time.time() if at is None else _seconds("at", at))
            if self._shows_predictions:
                return row.forecasts[0]
            if self._loss.multinomial:
                return self._chances(row)
            return float(self._loss.output(row.forecasts[0]))
        finally:
            self._lock.release()

    def learn_one(
        self, x: Any = None, y: Any = None, weight: float = 1.0, *, id: Hashable | None = None
    ) -> None:
        """Learn a row's label. The row is `x`, or the one that `predict_one` kept under `id`."""
        self._lock.acquire()
        try:
            label = y if type(y) is float and self._takes_floats else self._labels.one(y)
            if label != label:
                raise InputError("learn_one needs a label")
            if id is not None:
                self._learn_late(x, label, weight, id)
                return
            row = self._passes.like_the_last(x, True) or self._hold(x, True)
            row.labels[0], row.weights[0] = label, weight
            if self._is_unobserved:
                row.play(FORECAST_AND_LEARN, FORECAST_AND_LEARN + 1)
            else:
                self.learn_batches([row.copied(self.schema.features.width)])
        finally:
            self._lock.release()

    def learn_batches(
        self,
        batches: Iterable[Batch],
        predictions: Array | None = None,
        points: Array | None = None,
    ) -> None:
        """Learn rows that are encoded, and write what was predicted and played for each."""
        self.stepper.learn(map(self._labels.record, batches), predictions, points)
        self._see_who_watches()

    @property
    def max_pending(self) -> int:
        return self.stepper.waiting.most

    @property
    def pending(self) -> int:
        """How many rows wait for their labels."""
        return len(self.stepper.waiting.by_id)

    @property
    def dropped(self) -> int:
        """How many rows have stopped waiting, unlearned, to make room for newer ones."""
        return self.stepper.waiting.dropped

    def is_pending(self, id: Hashable) -> bool:
        return id in self.stepper.waiting.by_id

    def label(self, id: Hashable, y: Any, weight: float = 1.0) -> bool:
        """Give a waiting row the label to learn when it expires. Return whether it was waiting.

        Rows are then learned in their own order, even if one kind of label comes sooner.
        """
        with self._lock:
            waiting = self.stepper.waiting.by_id
            if id in waiting:
                label = self._fit_label(y, weight)
                waiting[id] = waiting[id]._replace(label=label, weight=float(weight))
            return id in waiting

    def cancel(self, id: Hashable) -> bool:
        """Forget a waiting row without learning it. Return whether it was waiting."""
        with self._lock:
            return self.stepper.waiting.by_id.pop(id, None) is not None

    def expire(
        self, y: Any, weight: float = 1.0, *, before: Moment | None = None, keep: int | None = None
    ) -> int:
        """Learn waiting rows, oldest first, with `y` if they have no `label`. Return how many.

        They are those that began to wait `before` a time, and any others but the newest `keep`.
        With neither given, all expire.
        """
        moment = -math.inf if before is None else _seconds("before", before)
        if keep is None:
            keep = 0 if before is None else self.max_pending
        with self._lock:
            ids = self.stepper.waiting.overdue(moment, whole("keep", keep, 0))
            default = self._fit_label(y, weight) if ids else math.nan
            for id in ids:
                own = self.stepper.waiting.by_id[id]
                given = (default, weight) if math.isnan(own.label) else (own.label, own.weight)
                self._learn_late(None, *given, id)
            return len(ids)

    def _fit_label(self, y: Any, weight: float) -> float:
        """It is checked now, since later it would stand in the way of every row behind it."""
        if not (is_real(weight) and 0 <= weight <= LIMIT):
            raise InputError(f"a sample weight must be from 0 to {LIMIT:g}, not {weight!r}")
        if math.isnan(label := self._labels.one(y)):
            raise InputError("a label is needed. To forget a row, cancel it")
        with np.errstate(all="ignore"):
            fits = self._loss.has_classes or np.isfinite(self._loss.value(0.5, np.float64(label)))
        if not (fits and abs(label) <= LIMIT):
            raise InputError(f"the {describe(self._loss)} loss cannot take the label {label:g}")
        return label

    def _chances(self, row: RowPass) -> dict[Any, float]:
        labels, numbers = self.stepper.classes(row.player)
        chances = self._loss.output(row.issued(slice(1))[0, numbers])
        return dict(zip(labels, chances.tolist(), strict=True))

    def _see_who_watches(self) -> None:
        engine = self.stepper.engine
        self._is_unobserved = bool(engine and not engine.watched and self._labels.settled)

    def _wait(self, id: Hashable, x: Any, row: RowPass, since: float) -> None:
        stepper, waiting = self.stepper, self.stepper.waiting
        dropped, issued = waiting.dropped, self._issued(x, row, waiting.added, since)
        waiting.add(id, issued)
        stepper.blanks += not math.isnan(issued.prediction)
        if waiting.dropped > dropped and str(waiting.dropped).rstrip("0") == "1":
            message = (
                f"more than max_pending={waiting.most:,} rows wait for their labels, so the oldest"
                f" are dropped unlearned ({waiting.dropped:,} so far): learn them with a default"
                " label by expire(), or cancel them"
            )
            stepper.announce("dropped", message)
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def _swap_sides(self) -> None:
        self._passes = RowPasses(self.schema)
        waiting = self.stepper.waiting.by_id
        waiting |= {id: it._replace(label=-it.label) for id, it in waiting.items()}
        self._issue_again(0)  # They were forecast with the classes the other way round.

    def _issue_again(self, first: int) -> None:
        """Forecast the waiting rows anew, from this one on."""
        waiting = self.stepper.waiting
        for id, old in list(waiting.by_id.items())[first:]:
            x = old.row.x[old.position] if isinstance(old.row, Batch) else old.row
            row = self._forecast(x, waiting.added - old.serial)
            issued = self._issued(x, row, old.serial, old.since)
            waiting.by_id[id] = issued._replace(label=old.label, weight=old.weight)

    def _note_again(self, count: int) -> None:
        """Write the notes of the first waiting rows anew. Their forecasts stand as issued."""
        waiting = self.stepper.waiting.by_id
        for at, (id, issued) in enumerate(list(waiting.items())[:count]):
            if isinstance(issued.row, Batch):
                note = self.stepper.notes_on(gathered([issued]), at)[0]
            else:
                note = self._forecast(issued.row, -at).notes[0].copy()
            waiting[id] = issued._replace(note=note)

    def _forecast(self, x: Any, later: int = 0) -> RowPass:
        """`later` of the rows that wait are this one or came after it."""
        row, stepper = self._passes.like_the_last(x, False) or self._hold(x, False), self.stepper
        row.labels[0] = math.nan
        if later or row.player is not stepper.player or stepper.queue.rows is not None:
            with row.following(
                max(stepper.blanks - later, 0) + stepper.queue.forecasts(row.player)
            ):
                row.play(FORECAST, FORECAST + 1)
            return row
        row.play(FORECAST, FORECAST + 1)
        return row

    def _issued(self, x: Any, row: RowPass, serial: int, since: float) -> Issued:
        prediction, note = row.forecasts[0], row.notes[0].copy()
        return Issued(self._to_keep(x), 0, prediction, note, self.stepper.learned, serial, since)

    def _learn_late(self, x: Any, label: float, weight: float, id: Hashable) -> None:
        if x is not None:
            raise InputError("give learn_one a row or an id, not both")
        stepper, features = self.stepper, self.schema.features
        issued = stepper.waiting.find(id)
        (kept, position, prediction, note, *_), blanks = issued, stepper.blanks_after([issued])
        if isinstance(kept, Batch):
            is_whole = (
                not kept.sparse and kept.awake is None and features.width in (0, kept.x.shape[1])
            )
            if not is_whole:
                stepper.learn_waiting([id], label, weight)
                return
            kept = kept.x[position]
        row = self._passes.like_the_last(kept, True) or self._hold(kept, True)
        row.labels[0], row.weights[0] = label, weight
        if self._is_unobserved:
            row.forecasts[0], row.notes[0] = prediction, fitted(note, row.notes.size)
            row.play(LEARN_LATE, LEARN_LATE + 1)
        else:
            batch = self._labels.record(row.copied(features.width))
            stepper.learn_late(batch, np.array([prediction]), note[None].copy())
            self._see_who_watches()
        stepper.blanks = blanks
        del stepper.waiting.by_id[id]

    def _to_keep(self, x: Any) -> Cells | Batch:
        if is_record(x):
            return self._records.read(x, False)
        if is_table(x) or hasattr(x, "tocsr"):
            raise InputError("a row that waits for its label must be an array or a dictionary")
        return Batch(np.array(numeric(x, "rows"), float).reshape(1, -1))

    def _hold(self, x: Any, learning: bool) -> RowPass:
        """A pass that holds any row."""
        stepper, features, keys = self.stepper, self.schema.features, None
        if is_record(x):
            columns, values = self._entries(x, learning)
            width = max(features.width, len(columns) if self.schema.experts else 0)
            keys = tuple(x) if type(x) is dict and self._records.takes_numbers_as_they_are else None
        else:
            columns, values, width = encode_row(x, self.schema, learning)
        with jit.interpreted(stepper.debug):
            if learning:
                player = stepper.learner_for(width)
                width = self._made_room(player, columns, width)
            else:
                player = stepper.predictor_for(width)
                width = min(width, player.game.dim - stepper.game.intercept)
            row = self._passes.holding(player, columns, values, width)
        if player is stepper.player:
            self._passes.expect_alike(row, keys)
        return row

    def _entries(self, x: Any, learning: bool) -> tuple[Array, Array]:
        cells = self._records.read(x, learning)
        for name, cell in cells.items() if learning else ():
            if not isinstance(cell, str) and abs(cell) > LIMIT:
                raise RowError(0, f"the value {cell:g} of {name!r} is beyond ±{LIMIT:g}")
        entries = self._records.encode(cells, learning)
        if self.schema.features.categories:  # As a table's rows have them.
            entries = {at: entries[at] for at in sorted(entries) if entries[at] != 0}
        return columns_and_values(entries)

    def _made_room(self, player: Any, columns: Array, width: int) -> int:
        """The width at which to hold a row that is to be learned."""
        if not (self.schema.features.categories and is_narrow(width, len(columns))):
            return width
        player.make_room(int(columns.max(initial=-1)) + 1)  # As it would for a table's sparse rows.
        return min(width, player.game.dim - self.stepper.game.intercept)


def _seconds(name: str, moment: Any) -> float:
    if isinstance(moment, datetime.datetime):
        moment = moment.timestamp()
    if not is_real(moment) or math.isnan(moment):
        raise InputError(f"{name} must be a datetime or a number of seconds, not {moment!r}")
    return float(moment)
