"""A learner that is fed from Python, a row or a batch at a time."""

import math
import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import attrs
import numpy as np

from olframe import jit
from olframe.data.matrices import batches_of, is_table, numeric
from olframe.data.records import Cells, RecordReader, is_record
from olframe.data.schema import Schema
from olframe.engine.sources import LIMIT
from olframe.errors import InputError, RowError
from olframe.geometry.vectors import Array
from olframe.model import rows
from olframe.model.document import Document, JobRecord, Storable
from olframe.model.settings import games, resolved
from olframe.model.sides import Sides
from olframe.model.single import (
    FORECAST,
    FORECAST_AND_LEARN,
    LEARN_LATE,
    RowPass,
    RowPasses,
    is_narrow,
)
from olframe.model.stepping import Observers, Stepper
from olframe.model.waiting import MAX_PENDING, Issued, gathered
from olframe.options import ModelOptions, TableOptions, plugins
from olframe.protocol.batch import Batch
from olframe.protocol.findings import Findings
from olframe.protocol.loss import Loss
from olframe.protocol.parameters import whole
from olframe.protocol.result import Result
from olframe.registry.specs import describe
from olframe.state.files import up_to_date

CELL_OPTIONS = (
    *("only", "ignore", "categorical", "hash_bits", "features"),
    *("positive", "missing", "decimal"),
)
"""The options of a table that bear on dictionaries and frames too."""


class Model(Storable):
    """An online linear model; or, with `experts=True`, a mix of forecasts.

    A row is an array or a dictionary. Rows are an array, a SciPy sparse matrix or a data frame.
    Cells are read as a file's are, and `options` are those of `learn` that say how: `categorical`,
    `hash_bits`, `only`, `ignore`, `missing`, `decimal` and `positive`. Under the logistic loss a
    prediction is the probability of the positive class, the second of `classes`.

    Predicting changes nothing, save that a row given an `id` waits for its label; the oldest are
    dropped beyond `max_pending`. Any number of threads may use a model at once.

    >>> model = Model("adagrad:step=1")
    >>> for _ in range(200):
    ...     model.learn_one({"hour": 1.0, "city": "Oslo"}, 3.0)
    >>> round(model.predict_one({"hour": 1.0, "city": "Oslo"}), 6)
    3.0
    """

    def __init__(
        self,
        learner: Any = "auto",
        loss: Any = "square",
        *,
        intercept: bool | None = None,
        experts: bool = False,
        domain: Any = None,
        classes: Sequence[Any] | None = None,
        max_pending: int = MAX_PENDING,
        meters: Iterable[Any] = (),
        subscribers: Sequence[Any] = (),
        debug: bool = False,
        **options: Any,
    ) -> None:
        if unknown := sorted(options.keys() - set(CELL_OPTIONS)):
            raise InputError(f"a Model has no option {unknown[0]!r}")
        no_intercept = intercept is not None and not intercept and not experts
        given = ModelOptions(learner=learner, loss=loss, domain=domain, no_intercept=no_intercept)
        settings = resolved(given, experts)
        if experts and intercept:
            raise InputError("experts take no intercept")
        schema = Schema.new(experts, TableOptions(**options), settings.loss, classes)
        with jit.interpreted(debug):
            stepper = Stepper(schema, settings, games(settings, experts)[0])
        stepper.waiting.most = whole("max_pending", max_pending, 1)
        stepper.observers = Observers(plugins(meters), tuple(subscribers))
        self._set_up(stepper, threading.RLock(), JobRecord())
        self._sides.keep_opening()

    @classmethod
    def around(cls, stepper: Stepper, lock: Any, job: JobRecord) -> Self:
        """One of a group's models, which shares its schema and its lock."""
        model = cls.__new__(cls)
        model._set_up(stepper, lock, job)
        return model

    def _set_up(self, stepper: Stepper, lock: Any, job: JobRecord) -> None:
        self.stepper, self.schema, self._lock, self.job = stepper, stepper.schema, lock, job
        self._records, self._passes = RecordReader(self.schema), RowPasses(self.schema)
        self._sides = Sides(stepper)
        loss = stepper.game.loss
        self._binary = loss.binary
        self._output = None if type(loss).output is Loss.output else loss.output
        self._is_unobserved = False
        """Whether a row may be learned with no word to anyone."""

    def __repr__(self) -> str:
        settings = self.stepper.settings
        return f"Model({describe(settings.learner)!r}, loss={describe(self.stepper.game.loss)!r})"

    def predict_one(self, x: Any, id: Hashable | None = None) -> float:
        """The forecast of the next row. With an `id`, the row is kept for `learn_one(id=…, y=…)`.

        The rows that so wait, since the newest label, say how far ahead this one lies.
        """
        self._lock.acquire()  # Quicker than `with`, by a tenth of a row's time.
        try:
            if id is None:
                prediction = self._forecast(x).forecasts[0]
            else:
                self.stepper.waiting.add(id, issued := self._issued(x))
                self.stepper.blanks += not math.isnan(issued.prediction)
                prediction = issued.prediction
        finally:
            self._lock.release()
        return prediction if self._output is None else float(self._output(prediction))

    def learn_one(
        self, x: Any = None, y: Any = None, weight: float = 1.0, *, id: Hashable | None = None
    ) -> None:
        """Learn a row's label. The row is `x`, or the one that `predict_one` kept under `id`."""
        self._lock.acquire()
        try:
            label = y if type(y) is float and not self._binary else self._label(y)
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

    def predict(self, X: Any) -> Array:
        """The kept model's prediction for each row. It holds however far ahead they lie."""
        return self.stepper.game.loss.output(self.scores(X))

    def scores(self, X: Any) -> Array:
        """The same before the loss's `output`: logits, where `predict` gives probabilities."""
        with self._lock:
            x = rows.encode_rows(X, self.schema, False)
            scores = np.empty(x.shape[0])
            self.stepper.predict(batches_of(x, np.full(len(scores), math.nan)), scores)
            return scores

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn rows in order, skipping those whose label is NaN. If one is refused, none is."""
        with self._lock, self.undone_on_refusal() as guarded:
            x, labels = self.encode(X, y)
            weights = None if sample_weight is None else numeric(sample_weight, "weights")
            self.learn_batches(guarded(x, batches_of(x, labels, weights)))
        return self

    @contextmanager
    def undone_on_refusal(self) -> Iterator[Any]:
        with self.schema.undone_on_refusal(), self._sides.undone_on_refusal():
            try:
                with self.stepper.undone_on_refusal() as guarded:
                    yield guarded
            except InputError:
                self._passes = RowPasses(self.schema)
                raise

    def encode(self, X: Any, y: Any) -> tuple[Any, Array]:
        """Rows that are about to be learned, in the model's coordinates, and their labels."""
        x = rows.encode_rows(X, self.schema, True)
        labels = rows.one_for_each_row(y, x.shape[0])
        if not self._binary:
            return x, rows.numeric_labels(labels, self._records)
        return x, self._signs(*rows.distinct(labels))

    def learn_batches(
        self,
        batches: Iterable[Batch],
        predictions: Array | None = None,
        points: Array | None = None,
    ) -> None:
        """Learn rows that `encode` gave, and write what was predicted and played for each."""
        self.stepper.learn(map(self._sides.record, batches), predictions, points)
        engine = self.stepper.engine
        self._is_unobserved = bool(engine and not engine.watched and self._sides.settled)

    @property
    def coefficients(self) -> Array:
        """The kept model's, without the intercept. For experts, the weights with all awake."""
        with self._lock:
            return self.stepper.point()[self.stepper.game.intercept :]

    @property
    def named_coefficients(self) -> dict[str, float]:
        """The same by name: `key`, `key=value` for a category, or else the column's number."""
        with self._lock:
            features, values = self.schema.features, self.coefficients
            places = np.flatnonzero(features.listed() | features.nameless | (values != 0))
            return dict(zip(features.names(places.tolist()), values[places].tolist(), strict=True))

    @property
    def intercept(self) -> float:
        """The kept model's. For experts, the bias that it adds to their weighted sum."""
        with self._lock:
            stepper = self.stepper
            return float(stepper.point()[0]) if stepper.game.intercept else stepper.bias()

    @property
    def findings(self) -> Findings:
        """What the learner says of the rows learned: wild data, and the kept model's loss."""
        with self._lock:
            return self.stepper.player.findings() if self.stepper.player else Findings()

    @property
    def mean_loss(self) -> float:
        """Over the rows learned, each scored on the prediction made before its label was seen."""
        with self._lock:
            player = self.stepper.player
            weight = player.tally.weight if player else 0.0
            return player.tally.loss / weight if player and weight else math.nan

    @property
    def max_pending(self) -> int:
        return self.stepper.waiting.most

    def observe(self, meters: Iterable[Any] = (), subscribers: Sequence[Any] = ()) -> Self:
        """Begin a new run under these meters and subscribers. A state file keeps neither."""
        with self._lock:
            self.stepper.observers, self.stepper.engine = (
                Observers(plugins(meters), tuple(subscribers)),
                None,
            )
            self._is_unobserved = False
        return self

    def readings(self) -> dict[str, float]:
        """The meters' series, over the rows learned in this run."""
        with self._lock:
            return self.stepper.engine.readings() if self.stepper.engine else {}

    def finish(self) -> Result:
        """End the run, with its curves, and tell the subscribers. The next row begins another."""
        with self._lock:
            if self.stepper.player is None:
                raise InputError("the model has learned nothing")
            self._is_unobserved = False
            return self.stepper.finish()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        document = Document.restore(up_to_date(saved))
        schema, settings = document.schema, document.settings
        stepper = Stepper(schema, settings, games(settings, schema.experts)[0])
        self._set_up(stepper, threading.RLock(), document.job)
        self.restore(document.series[()][0])

    def export(self) -> dict[str, Any]:
        return self.stepper.export() | {"opening": self._sides.export()}

    def restore(self, saved: dict[str, Any]) -> None:
        stale, noted = self.stepper.restore(saved), len(saved["waiting"]["predictions"])
        self._sides.restore(saved["opening"])
        if stale:
            self._note_again(noted)
        self._issue_again(noted)

    def _document(self) -> dict[str, Any]:
        """One of a group's models is saved as a model of its own."""
        schema, settings = self.schema, self.stepper.settings
        if schema.options.by:
            options = schema.options
            schema = attrs.evolve(
                schema, options=attrs.evolve(options, by=(), ignore=options.ignore + options.by)
            )
        if settings.quantiles:
            settings = attrs.evolve(settings, quantiles=(), loss=self.stepper.game.loss)
        return Document(schema, settings, {(): [self.export()]}, self.job).export()

    def _label(self, y: Any) -> float:
        if not self._binary:
            return rows.numeric_label(y, self._records)
        sign = self._sides.known.get((type(y), y)) if isinstance(y, Hashable) else None
        if sign is None:
            labels = rows.one_for_each_row(np.array(y, object).reshape(-1), 1)
            sign = self._signs(labels.tolist(), np.zeros(1, int)).item()
            self._sides.remember(y, sign)
        return sign

    def _signs(self, labels: list[Any], codes: Array) -> Array:
        if self._sides.meet(labels, codes):
            self._passes = RowPasses(self.schema)
            self._issue_again(0)  # They were forecast with the classes the other way round.
        return rows.signs(labels, codes, self.schema)

    def _issue_again(self, first: int) -> None:
        """Forecast the waiting rows anew, from this one on."""
        waiting = self.stepper.waiting
        for id, (kept, position, *_, serial) in list(waiting.by_id.items())[first:]:
            x = kept.x[position] if isinstance(kept, Batch) else kept
            waiting.by_id[id] = self._issued(x, waiting.added - serial)._replace(serial=serial)

    def _note_again(self, count: int) -> None:
        """Write the notes of the first waiting rows anew. Their forecasts stand as issued."""
        waiting = self.stepper.waiting.by_id
        for at, (id, issued) in enumerate(list(waiting.items())[:count]):
            if isinstance(issued.row, Batch):
                note = self.stepper.notes_on(gathered([issued]), at)[0]
            else:
                note = self._issued(issued.row, -at).note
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

    def _issued(self, x: Any, later: int = 0) -> Issued:
        row, stepper = self._forecast(x, later), self.stepper
        prediction, note = row.forecasts[0], row.notes[0].copy()
        return Issued(self._to_keep(x), 0, prediction, note, stepper.learned, stepper.waiting.added)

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
            row.predictions[0], row.notes[0] = prediction, note
            row.play(LEARN_LATE, LEARN_LATE + 1)
        else:
            batch = self._sides.record(row.copied(features.width))
            stepper.learn_late(batch, np.array([prediction]), note[None].copy())
            self.learn_batches([])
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
            columns, values, width = rows.encode_row(x, self.schema, learning)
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
        return np.fromiter(entries, int, len(entries)), np.fromiter(
            entries.values(), float, len(entries)
        )

    def _made_room(self, player: Any, columns: Array, width: int) -> int:
        """The width at which to hold a row that is to be learned."""
        if not (self.schema.features.categories and is_narrow(width, len(columns))):
            return width
        player.make_room(int(columns.max(initial=-1)) + 1)  # As it would for a table's sparse rows.
        return min(width, player.game.dim - self.stepper.game.intercept)
