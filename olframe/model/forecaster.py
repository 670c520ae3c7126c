"""What a job plays its rows on: one model, or a group."""

import abc
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from olframe.data.classes import Classes
from olframe.data.schema import Schema
from olframe.data.series import Key, Series
from olframe.geometry.vectors import Array
from olframe.model.bias import bias
from olframe.model.document import Document, JobRecord, Storable
from olframe.model.model import Model
from olframe.model.settings import games
from olframe.model.stepping import Observers, Stepper
from olframe.options import ModelOptions
from olframe.protocol.batch import Batch
from olframe.protocol.feature import Term
from olframe.protocol.findings import Findings
from olframe.protocol.result import Result


class Moments(NamedTuple):
    """What each row is a forecast for, when it is made, and when its label may first be used."""

    times: Array
    origins: Array
    due: Array


class Cases(NamedTuple):
    """Rows to forecast. Without `moments`, the batch's blocks say when they are learned."""

    series: Series
    batch: Batch
    by_level: Array | None = None
    moments: Moments | None = None

    def take(self, positions: Array) -> "Cases":
        if len(positions) == len(self.batch):
            return self
        by_level = None if self.by_level is None else self.by_level[positions]
        moments = self.moments and Moments(*(it[positions] for it in self.moments))
        return Cases(self.series.take(positions), self.batch.take(positions), by_level, moments)


class Forecaster(Storable):
    """A schema, and the models of one series or of many.

    `games` score the forecasts: there is one, or one for each quantile. A row's position counts the
    rows that tables have given its series.
    """

    def __init__(self, schema: Schema, settings: ModelOptions, job: JobRecord | None) -> None:
        self.schema, self.settings, self.job = schema, settings, job or JobRecord()
        self.games = games(settings, schema.experts)

    @property
    def quantiles(self) -> tuple[float, ...]:
        return self.settings.quantiles

    @property
    def outputs(self) -> int:
        """How many numbers a forecast is: one, one for each quantile, or a score for each class."""
        return max(len(self.schema.classes.names), 1) if self.games[0].classes else len(self.games)

    def forecast(self, cases: Cases, weighed: bool, learning: bool) -> tuple[Array, Array]:
        """Predictions by row and quantile; and, if `weighed`, the bias and the experts' weights."""
        predictions, weights = self._forecast(cases, weighed, learning)
        if not weighed:
            return predictions, weights
        forecasts = cases.batch.x[:, None] if cases.by_level is None else cases.by_level
        rest = bias(self.games[0].loss.output(predictions), weights, forecasts)
        return predictions, np.concatenate([rest[:, :, None], weights], axis=2)

    def flush(self) -> None:
        """Learn the labels that are still held back, which the ledgers know of."""
        before = self.learned
        self._flush()
        self.job = attrs.evolve(self.job, learned=self.job.learned + self.learned - before)

    def take_sides(self, classes: Classes) -> bool:
        """Put two labels on these sides, and say so, unless one was learned on the other."""
        known: Any = self.schema.classes
        if known.agrees_with(classes):
            self.schema.classes = classes
        return self.schema.classes == classes

    def is_too_late(self, cases: Cases) -> Array:
        """Whether each row's forecast would know a label that it must not."""
        return np.zeros(len(cases.batch), bool)

    @property
    @abc.abstractmethod
    def learned(self) -> int: ...

    @abc.abstractmethod
    def series_keys(self) -> list[Key]:
        """The series that have models."""

    @abc.abstractmethod
    def seen(self, key: Key) -> int:
        """The position of the series' next row."""

    @abc.abstractmethod
    def forget(self, keys: Iterable[Key]) -> None:
        """Give some series new models. In a pool, that is all of them or none."""

    @abc.abstractmethod
    def awaits(self, key: Key, positions: Array) -> Array:
        """Whether each of some rows can still be given a label."""

    @abc.abstractmethod
    def label(self, key: Key, positions: Array, labels: Array, weights: Array) -> None: ...

    @abc.abstractmethod
    def start(self, env: str, observers: Observers, records: bool) -> None:
        """Begin a run. Unless it `records`, no row that lacks a label will be given one."""

    @abc.abstractmethod
    def finish(self) -> dict[Key, list[Result]]:
        """End the run. The meters' results are by series and quantile."""

    @abc.abstractmethod
    def points(self, key: Key) -> Array:
        """A series' kept model, by coordinate, with a row for each quantile or of `classes_of`."""

    @abc.abstractmethod
    def terms(self, key: Key) -> list[list[Term]]:
        """For each row of `points`, the terms that features have found."""

    def classes_of(self, key: Key) -> Sequence[Any]:
        """Under the softmax loss, the labels of the classes that a series has met."""
        return ()

    @abc.abstractmethod
    def biases(self, key: Key) -> Array:
        """By quantile, what the kept model adds to the experts' weighted sum."""

    @abc.abstractmethod
    def findings(self, keys: Iterable[Key]) -> list[Findings]:
        """What the learner of each of some series says of its rows."""

    @abc.abstractmethod
    def contestant(self) -> Any:
        """The player of one of the series."""

    @abc.abstractmethod
    def for_python(self) -> Any:
        """The `Model` or the `Group`."""

    @abc.abstractmethod
    def _forecast(self, cases: Cases, weighed: bool, learning: bool) -> tuple[Array, Array]: ...

    @abc.abstractmethod
    def _flush(self) -> None: ...


class OneModel(Forecaster):
    """One series and no quantiles, whose blocks and delays are counted."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.schema, model.stepper.settings, model.job)
        self.model, self._lock = model, model._lock

    @classmethod
    def new(cls, schema: Schema, settings: ModelOptions, job: JobRecord) -> "OneModel":
        stepper = Stepper(schema, settings, games(settings, schema.experts)[0])
        return cls(Model.around(stepper, job))

    @property
    def learned(self) -> int:
        return self.model.stepper.learned

    def take_sides(self, classes: Classes) -> bool:
        return self.model._labels.take_sides(classes)

    def series_keys(self) -> list[Key]:
        return [()]

    def seen(self, key: Key) -> int:
        return self.model.stepper.queue.seen

    def forget(self, keys: Iterable[Key]) -> None:
        if () in keys:
            self.model = self.new(self.schema, self.settings, self.job).model

    def awaits(self, key: Key, positions: Array) -> Array:
        return self.model.stepper.awaits(positions)

    def label(self, key: Key, positions: Array, labels: Array, weights: Array) -> None:
        self.model.stepper.label(positions, labels, weights)

    def start(self, env: str, observers: Observers, records: bool) -> None:
        stepper = self.model.stepper
        stepper.observers, stepper.queue.waiting = observers, stepper.waiting if records else None
        stepper.start(env, queued=True)

    def finish(self) -> dict[Key, list[Result]]:
        result, self.model.stepper.observers = self.model.stepper.finish(), Observers()
        return {(): [result]}

    def points(self, key: Key) -> Array:
        return np.atleast_2d(self.model.stepper.point())

    def terms(self, key: Key) -> list[list[Term]]:
        return self.model.stepper.terms()

    def classes_of(self, key: Key) -> Sequence[Any]:
        return self.model.classes

    def biases(self, key: Key) -> Array:
        return np.array([self.model.stepper.bias()])

    def findings(self, keys: Iterable[Key]) -> list[Findings]:
        return [self.model.findings]

    def contestant(self) -> Any:
        return self.model.stepper.predictor_for(self.schema.features.width)

    def for_python(self) -> Model:
        self.model.job = self.job
        return self.model

    def _forecast(self, cases: Cases, weighed: bool, learning: bool) -> tuple[Array, Array]:
        batch, stepper = cases.batch, self.model.stepper
        predictions = stepper.empty_predictions(len(batch))
        weights = np.zeros((len(batch), batch.x.shape[1] if weighed else 0))
        step = stepper.learn if learning else stepper.predict
        step([batch], predictions, weights if weighed else None)
        return predictions.reshape(len(batch), self.outputs), weights[:, None]

    def _flush(self) -> None:
        self.model.stepper.flush()

    def _document(self) -> dict[str, Any]:
        return Document(self.schema, self.settings, {(): [self.model.export()]}, self.job).export()
