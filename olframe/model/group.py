"""Models that share a schema and are stepped together: one for each series and quantile."""

import contextlib
import os
import threading
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Self

import attrs
import numpy as np

from olframe.data.cells import as_text, folded, quoted
from olframe.data.matrices import is_table, numeric
from olframe.data.records import is_record
from olframe.data.schema import Schema
from olframe.data.series import series_name
from olframe.errors import InputError, RowError
from olframe.geometry.vectors import Array
from olframe.model.bias import bias
from olframe.model.document import Document, JobRecord, Key
from olframe.model.forecaster import Forecaster
from olframe.model.model import Model
from olframe.model.rows import encode_rows
from olframe.model.stepping import Stepper
from olframe.options import ModelOptions
from olframe.protocol.batch import Batch
from olframe.protocol.findings import Findings
from olframe.state.damage import require
from olframe.state.files import read_document, up_to_date


class Group(Forecaster):
    """What `olframe.load` gives for a state that was made with `by` or `quantiles`.

    It predicts and learns as a `Model` does, and each row names its series in the `by` columns.
    With quantiles, a prediction has a value for each level, in rising order. `group["north"]`,
    `group[0.95]` and `group["north", 0.95]` are the models themselves.
    """

    def __init__(
        self, schema: Schema, settings: ModelOptions, job: JobRecord | None = None
    ) -> None:
        super().__init__(schema, settings, job)
        self._lock = threading.RLock()
        self.models: dict[Key, list[Model]] = {}

    @classmethod
    def of(cls, model: Model) -> Self:
        group = cls(model.schema, model.stepper.settings, model.job)
        group.models[()] = [model]
        return group

    def __repr__(self) -> str:
        return f"Group({len(self.models):,} series, quantiles={list(self.quantiles)})"

    def points(self, key: Key) -> Array:
        return np.array([model.stepper.point() for model in self.models[key]])

    def biases(self, key: Key) -> Array:
        return np.array([model.stepper.bias() for model in self.models[key]])

    def findings(self, keys: Iterable[Key]) -> list[Findings]:
        return [self.models[key][0].findings for key in keys]

    @property
    def series(self) -> list[Any]:
        """The names of the series; tuples, if there are several `by` columns."""
        return [key[0] if len(key) == 1 else key for key in self.models if key]

    @property
    def learned(self) -> int:
        return sum(model.stepper.learned for models in self.models.values() for model in models)

    def __getitem__(self, names: Any) -> Model:
        names = list(names) if isinstance(names, tuple) else [names]
        if self.quantiles and names[-1] not in self.quantiles:
            raise InputError(f"name one of the quantiles {list(self.quantiles)} last")
        level = self.quantiles.index(names.pop()) if self.quantiles else 0
        return self.known(tuple(map(as_text, names)))[level]

    def known(self, key: Key) -> list[Model]:
        if key not in self.models:
            raise InputError(f"the state has learned no series {quoted(series_name(key))}")
        return self.models[key]

    def begin(self, key: Key) -> list[Model]:
        """Give a series new models."""
        steppers = [Stepper(self.schema, self.settings, game) for game in self.games]
        self.models[key] = [Model.around(it, self._lock, JobRecord()) for it in steppers]
        return self.models[key]

    def forecast(
        self, key: Key, batch: Batch, weighed: bool, learning: bool
    ) -> tuple[Array, Array]:
        """Predictions by row and quantile; and, if `weighed`, the bias and the experts' weights."""
        models, width = self.known(key), 1 + batch.x.shape[1] if weighed else 0
        predictions = np.empty((len(batch), len(models)))
        weights = np.zeros((*predictions.shape, width))
        for level, model in enumerate(models):
            step = model.stepper.learn if learning else model.stepper.predict
            step([batch], predictions[:, level], weights[:, level, 1:] if weighed else None)
        if weighed:
            shown = self.games[0].loss.output(predictions)
            weights[:, :, 0] = bias(shown, weights[:, :, 1:], batch.x[:, None])
        if len(models) > 1:
            # Sorting never raises the summed pinball loss. Each forecast takes its weights along.
            order = np.argsort(predictions, axis=1, kind="stable")
            predictions = np.take_along_axis(predictions, order, axis=1)
            weights = np.take_along_axis(weights, order[:, :, None], axis=1)
        return predictions, weights

    def predict_one(self, x: Any, id: Hashable | None = None) -> Any:
        """The prediction for a dictionary; with quantiles, a dictionary of them by level."""
        with self._lock:
            issued = sorted(model.predict_one(x, id) for model in self.known(self._key_of(x)))
        return dict(zip(self.quantiles, issued, strict=True)) if self.quantiles else issued[0]

    def learn_one(
        self, x: Any = None, y: Any = None, weight: float = 1.0, *, id: Hashable | None = None
    ) -> None:
        with self._lock, self._without_new_series_on_refusal():
            key = self._key_of(x) if id is None else self._key_waiting_for(id)
            for model in self.models.get(key) or self.begin(key):
                model.learn_one(x, y, weight, id=id)

    def predict(self, X: Any) -> Array:
        """The kept models' prediction for each row, and a column for each quantile."""
        with self._lock:
            batch = Batch(x := encode_rows(X, self.schema, False), np.full(x.shape[0], np.nan))
            predictions = np.empty((len(batch), len(self.games)))
            for key, positions in self._series_of(X, len(batch)).items():
                with _counted_among(positions):
                    predictions[positions], _ = self.forecast(
                        key, batch.take(positions), False, False
                    )
        return self.games[0].loss.output(predictions if self.quantiles else predictions[:, 0])

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn rows in order, skipping those whose label is NaN. If one is refused, none is."""
        with self._lock, self._without_new_series_on_refusal(), contextlib.ExitStack() as stack:
            stack.enter_context(self.schema.undone_on_refusal())
            x, labels = next(iter(self.models.values()))[0].encode(X, y)
            weights = None if sample_weight is None else numeric(sample_weight, "weights")
            batch = Batch(x, labels, weights)
            parts = []
            for key, positions in self._series_of(X, len(batch)).items():
                rows = batch.take(positions)
                for model in self.models.get(key) or self.begin(key):
                    guarded = stack.enter_context(model.undone_on_refusal())
                    with _counted_among(positions):
                        parts.append((model, positions, guarded(x, [rows])))
            # Models that have learned nothing cannot try rows out, so they go first.
            for model, positions, batches in sorted(parts, key=lambda it: it[0].stepper.learned):
                with _counted_among(positions):
                    model.learn_batches(batches)
        return self

    def flush(self) -> None:
        """Learn the labels that blocks and delays still hold back, which the ledgers know of."""
        before = self.learned
        for models in self.models.values():
            for model in models:
                model.stepper.flush()
        self.job = attrs.evolve(self.job, learned=self.job.learned + self.learned - before)

    def simplest(self) -> "Model | Group":
        """The one model, if there are neither series nor quantiles."""
        if self.schema.options.by or self.quantiles:
            return self
        (model,) = self.known(())
        model.job = self.job
        return model

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(vars(self.restored(Document.restore(up_to_date(saved)))))

    @classmethod
    def restored(cls, document: Document) -> Self:
        group = cls(document.schema, document.settings, document.job)
        for key, saved in document.series.items():
            require(len(key) == len(group.schema.options.by), "a series has no name")
            for model, part in zip(group.begin(key), saved, strict=True):
                model.restore(part)
        return group

    def _document(self) -> dict[str, Any]:
        series = {key: [it.export() for it in models] for key, models in self.models.items()}
        return Document(self.schema, self.settings, series, self.job).export()

    @contextlib.contextmanager
    def _without_new_series_on_refusal(self) -> Iterator[None]:
        count = len(self.models)
        try:
            yield
        except InputError:
            while len(self.models) > count:
                self.models.popitem()
            raise

    def _key_of(self, x: Any) -> Key:
        by = self.schema.options.by
        row: Mapping[str, Any] = (
            {folded(str(key)): x[key] for key in dict(x)} if by and is_record(x) else {}
        )
        key = tuple(as_text(row.get(folded(column))) for column in by)
        if "" in key:
            raise InputError(f"the row must name its series under {quoted(by[key.index('')])}")
        return key

    def _key_waiting_for(self, id: Hashable) -> Key:
        waits = (
            key for key, models in self.models.items() if id in models[0].stepper.waiting.by_id
        )
        return next(waits, next(iter(self.models)))

    def _series_of(self, X: Any, count: int) -> Mapping[Key, Array]:
        if not (by := self.schema.options.by):
            return {(): np.arange(count)}
        if not is_table(X):
            raise InputError(f"rows must be a frame, and name their series under {quoted(by[0])}")
        from olframe.data.frames import Frame
        from olframe.data.order import series_of

        table = Frame(X).table(by, self.schema.notation(learning=False))
        return (
            series_of(table.whole, [table.find(column, "--by") for column in by]) if count else {}
        )


@contextlib.contextmanager
def _counted_among(positions: Array) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise error.moved(int(positions[error.row]) - error.row) from None


def read_group(path: str | os.PathLike[str]) -> Group:
    with read_document(path) as saved:
        return Group.restored(Document.restore(saved))


def load(path: str | os.PathLike[str]) -> Model | Group:
    """What `save` or `--state` wrote: a `Model`, or a `Group` if it has series or quantiles."""
    group = read_group(path)
    group.flush()
    return group.simplest()
