"""The models of many series, of many quantiles, or of rows that their times put in order."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from olframe import jit
from olframe.announcements import listening
from olframe.data.cells import as_text, quoted
from olframe.data.classes import ManyClasses
from olframe.data.matrices import numeric
from olframe.data.schema import Schema
from olframe.data.series import Key, Runs, series_name, with_room
from olframe.engine import pacing
from olframe.engine.sources import LIMIT
from olframe.errors import InputError, RowError
from olframe.geometry.vectors import Array
from olframe.model.audience import Audience
from olframe.model.backlog import Backlog
from olframe.model.cases import cases_of, one_row
from olframe.model.document import Document, JobRecord
from olframe.model.forecaster import Cases, Forecaster, OneModel
from olframe.model.model import Model
from olframe.model.panel import Panel
from olframe.model.settings import games
from olframe.model.stepping import Observers, coordinate_names
from olframe.model.terms import named_terms
from olframe.options import ModelOptions, is_timed
from olframe.protocol.feature import Term
from olframe.protocol.findings import Findings
from olframe.protocol.game import Game
from olframe.protocol.loss import Loss
from olframe.protocol.result import Result
from olframe.registry.specs import resolve
from olframe.state.damage import require
from olframe.state.files import read_document, up_to_date


class Group(Forecaster):
    """What `olframe.load` gives for a state with series, quantiles, bounds or lengths of time.

    Each row names its series in the `by` columns. With quantiles, a prediction has a value for each
    level, in rising order.
    """

    def __init__(
        self, schema: Schema, settings: ModelOptions, job: JobRecord | None = None
    ) -> None:
        super().__init__(schema, settings, job)
        loss = self.games[0].loss
        if settings.bounds and type(loss).output is not Loss.output:
            raise InputError("--bounds needs a loss whose predictions are the forecasts themselves")
        self._lock, self._debug = threading.RLock(), jit.interpreting()
        self._panel = Panel(schema, settings, self._learners_games())
        self._numbers: dict[Key, int] = {}
        self._seen = self._played = np.empty(0, np.int64)
        """By series, how many rows tables have given it; and how many it has had in all."""
        self._audience: Audience | None = None

    def __repr__(self) -> str:
        return f"Group({len(self._numbers):,} series, quantiles={list(self.quantiles)})"

    @property
    def series(self) -> list[Any]:
        """The names of the series; tuples, if there are several `by` columns."""
        return [key[0] if len(key) == 1 else key for key in self._numbers if key]

    @property
    def classes(self) -> list[Any]:
        """Under the softmax loss, those of all the series, in the order of `predict`'s columns."""
        known: Any = self.schema.classes
        return known.among(np.ones(self.outputs, bool))[0] if self.games[0].classes else known.names

    def predict(self, X: Any) -> Array:
        """The kept models' prediction for each row, and a column for each quantile.

        A long table gives one for each forecast, as `olframe predict` does.
        """
        with self._lock:
            cases, listing = cases_of(X, self)
            predictions = self.games[0].loss.output(self._forecast(cases, False, False)[0])
        if isinstance(known := self.schema.classes, ManyClasses):
            return predictions[:, known.shown]
        if listing:
            return predictions[listing.forecasts, listing.levels]
        return predictions if self.quantiles else predictions[:, 0]

    def predict_one(self, x: Mapping[str, Any]) -> Any:
        """The forecast of a series' next row; with quantiles, a dictionary of them by level."""
        with self._lock, jit.interpreted(self._debug):
            rows = self._rows(cases_of(one_row(x), self)[0], learning=False)
            issued = self._panel.predict(rows, weighed=False, kept=False).predictions[0]
            if self.games[0].classes:
                labels, numbers = self._panel.own.classes(rows.series[0])
                chances = self.games[0].loss.output(issued[numbers])
                return dict(zip(labels, chances.tolist(), strict=True))
        issued = self.games[0].loss.output(issued).tolist()
        return dict(zip(self.quantiles, issued, strict=True)) if self.quantiles else issued[0]

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn rows in order, skipping those whose label is NaN. If one is refused, none is."""
        options = self.schema.options
        if is_timed(options, self.settings) or options.expert or self.settings.given_quantiles:
            raise InputError(
                "this group needs each row's times: save it, and give a table to "
                "olframe.aggregate or olframe.learn with state="
            )
        with self._lock, jit.interpreted(self._debug), self.schema.undone_on_refusal():
            loss = self.games[0].loss
            encoder = OneModel.new(self.schema, self.settings, self.job).model
            x, labels = encoder.encode(X, y)
            weights = np.ones(len(labels)) if sample_weight is None else sample_weight
            cases = cases_of(X, self, x)[0]
            batch = attrs.evolve(cases.batch, y=labels, weight=numeric(weights, "weights"))
            _refuse_unfit(batch.y, batch.weight, loss)
            self._panel.predict(self._rows(cases, learning=False, admits=True), weighed=False)
            rows = self._rows(cases._replace(batch=batch), learning=True, from_table=False)
            self._panel.forecast(rows, weighed=False, timed=False)
        return self

    def learn_one(self, x: Mapping[str, Any], y: Any, weight: float = 1.0) -> None:
        self.partial_fit(one_row(x), [y], [weight])

    def named_coefficients(self, *series: Any) -> dict[Any, Any]:
        """A series' kept model, by name. With quantiles there is one for each level."""
        with self._lock:
            key = tuple(map(as_text, series))
            points, intercept = self.points(key), self.games[0].intercept
            listed = np.append(np.ones(int(intercept), bool), self.schema.features.listed())
            places = np.flatnonzero(listed | points.any(axis=0))
            names = coordinate_names(self.schema.features, intercept, places)
            named = [
                dict(zip(names, point[places].tolist(), strict=True))
                | named_terms(terms, self.schema.features)
                for point, terms in zip(points, self.terms(key), strict=True)
            ]
        if self.games[0].classes:
            return dict(zip(self.classes_of(key), named, strict=True))
        return dict(zip(self.quantiles, named, strict=True)) if self.quantiles else named[0]

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(vars(restored(Document.restore(up_to_date(saved)))))

    @property
    def learned(self) -> int:
        return self._panel.learned

    def series_keys(self) -> list[Key]:
        return list(self._numbers)

    def seen(self, key: Key) -> int:
        return int(self._seen[self._number(key)])

    def forget(self, keys: Iterable[Key]) -> None:
        numbers = np.array([self._numbers[key] for key in keys if key in self._numbers], int)
        self._seen[numbers] = self._played[numbers] = 0
        if self.settings.pool and len(numbers):
            self._panel = Panel(self.schema, self.settings, self._panel.own.games)
        else:
            self._panel.forget(numbers)

    def is_too_late(self, cases: Cases) -> Array:
        if cases.moments is None:
            return super().is_too_late(cases)
        numbers, panel = cases.series.numbered(dict(self._numbers)), self._panel
        units = panel.units(numbers)
        knows_later = cases.moments.origins < panel.known_until.of(units)[units, 0]
        return knows_later | (cases.moments.times <= panel.newest.of(numbers)[numbers, 0])

    def awaits(self, key: Key, positions: Array) -> Array:
        if not self._panel.backlog:
            return np.zeros(len(positions), bool)
        return self._panel.backlog.places(self._numbers[key], positions) >= 0

    def label(self, key: Key, positions: Array, labels: Array, weights: Array) -> None:
        if rows := self._panel.backlog:
            rows.label(rows.places(self._numbers[key], positions), labels, weights)

    def start(self, env: str, observers: Observers, records: bool) -> None:
        self._audience = Audience(self, env, observers)

    def finish(self) -> dict[Key, list[Result]]:
        audience, self._audience = self._audience, None
        assert audience
        return audience.finish()

    def points(self, key: Key) -> Array:
        with jit.interpreted(self._debug):
            return self._panel.points(self._numbers.get(key, len(self._numbers)))

    def terms(self, key: Key) -> list[list[Term]]:
        return self._panel.terms(self._numbers.get(key, len(self._numbers)))

    def classes_of(self, key: Key) -> Sequence[Any]:
        return self._panel.own.classes(self._numbers.get(key, len(self._numbers)))[0]

    def biases(self, key: Key) -> Array:
        return self._panel.biases(self._numbers.get(key, len(self._numbers)))

    def findings(self, keys: Iterable[Key]) -> list[Findings]:
        numbers = (self._numbers[key] for key in keys if key in self._numbers)
        found = list(map(self._panel.own.findings, numbers))
        if self.quantiles or self.settings.pool or self.schema.options.origin:
            # The learners' own losses are not those of the forecasts issued.
            return [attrs.evolve(it, compared_rows=0) for it in found]
        return found

    def contestant(self) -> Any:
        banks = self._panel.own.banks
        return banks[len(banks) // 2].player_of_its_own(0)

    def for_python(self) -> Self:
        return self

    def restore(self, keys: Iterable[Key], saved: dict[str, Any]) -> None:
        self._numbers = {key: number for number, key in enumerate(keys)}
        self._seen, self._played = (np.array(saved[it], np.int64) for it in ("seen", "played"))
        lengths = set(map(len, self._numbers))
        require(lengths <= {len(self.schema.options.by)}, "a series has no name")
        require(self._seen.shape == self._played.shape == (len(self._numbers),), "a series is lost")
        self._panel.restore(saved, len(self._numbers))

    def _document(self) -> dict[str, Any]:
        panel = self._panel.export() | {"seen": self._seen, "played": self._played}
        series = dict.fromkeys(self._numbers, ())
        return Document(self.schema, self.settings, series, self.job, panel).export()

    def _learners_games(self) -> list[Game]:
        """Bands lie around one forecast."""
        if self.settings.given_quantiles:
            return [attrs.evolve(game, quantile_experts=True) for game in self.games]
        if not self.settings.has_bands:
            return self.games
        point = attrs.evolve(self.settings, quantiles=(), loss=resolve("losses", "square"))
        return games(point, self.schema.experts)

    def _number(self, key: Key) -> int:
        if key not in self._numbers:
            raise InputError(f"the state has learned no series {quoted(series_name(key))}")
        return self._numbers[key]

    def _forecast(self, cases: Cases, weighed: bool, learning: bool) -> tuple[Array, Array]:
        with self._lock, jit.interpreted(self._debug):
            count, most = len(cases.batch), len(cases.batch)
            if self.games[0].classes and cases.moments is None:  # Each row has a long note.
                most = pacing.most_rows(self._panel.own.banks[0].note_size)
            if count <= most:
                return self._play(cases, weighed, learning)
            parts = []
            for places in np.split(np.arange(count), range(most, count, most)):
                try:
                    parts.append(self._play(cases.take(places), weighed, learning))
                except RowError as error:
                    raise error.moved(int(places[0])) from None
            predictions, weights = map(np.concatenate, zip(*parts, strict=True))
            return predictions, weights

    def _play(self, cases: Cases, weighed: bool, learning: bool) -> tuple[Array, Array]:
        rows = self._rows(cases, learning)
        if not learning:
            return self._panel.predict(rows, weighed)
        audience = self._audience
        assert audience
        with listening(audience.announce):
            timed = cases.moments is not None
            mix = self._panel.forecast(rows, weighed or audience.needs_weights, timed)
        audience.record(cases, rows.series, *mix)
        return mix.predictions, mix.weights if weighed else mix.weights[:, :, :0]

    def _rows(
        self, cases: Cases, learning: bool, admits: bool = False, from_table: bool = True
    ) -> Backlog:
        """A pool can forecast a series that it has not met."""
        batch, known = cases.batch, self._numbers if learning else dict(self._numbers)
        numbers = cases.series.numbered(known)
        unknown = numbers >= len(self._numbers)
        if unknown.any() and not (admits or self.settings.pool):
            name = series_name(cases.series.names[cases.series.codes[row := unknown.argmax()]])
            raise RowError(int(row), f"the state has learned no series {quoted(name)}")
        if not learning:
            nothing = np.zeros(len(batch))
            return Backlog(batch, numbers, nothing, nothing, nothing, nothing, cases.by_level)
        self._seen, self._played = (
            with_room(it, len(known), 0) for it in (self._seen, self._played)
        )
        runs, ones = Runs(numbers), np.ones(len(batch), bool)
        counts = runs.sums(ones, self._played) - 1.0
        serials = runs.sums(ones, self._seen) - 1 if from_table else np.full(len(batch), -1)
        if cases.moments:
            times, origins, due = cases.moments
        elif batch.block is None:
            times, origins, due = counts, counts, np.full(len(batch), -np.inf)
        else:
            times, origins, due = counts, 1.0 * batch.block, batch.block + self.settings.delay + 1.0
        batch = attrs.evolve(batch, block=None)
        return Backlog(batch, numbers, serials, times, origins, due, cases.by_level)

    def _flush(self) -> None:
        with self._lock, jit.interpreted(self._debug):
            self._panel.flush()


def _refuse_unfit(labels: Array, weights: Any, loss: Loss) -> None:
    with np.errstate(all="ignore"):
        values = labels if loss.has_classes else loss.value(0.5 + 0 * labels, labels)
        fit = (np.abs(labels) <= LIMIT) & np.isfinite(values)
    if (unfit := ~(fit & (weights >= 0) & (weights <= LIMIT)) & ~np.isnan(labels)).any():
        row = int(unfit.argmax())
        raise RowError(row, f"the label {labels[row]:g} with the weight {weights[row]:g} is unfit")


def new_forecaster(schema: Schema, settings: ModelOptions) -> Forecaster:
    options = schema.options
    if options.by or options.expert or settings.quantiles or settings.bounds:
        return Group(schema, settings)
    if is_timed(options, settings):
        return Group(schema, settings)
    return OneModel.new(schema, settings, JobRecord())


def restored(document: Document) -> Forecaster:
    schema, settings = document.schema, document.settings
    if document.panel is None:
        one = OneModel.new(schema, settings, document.job)
        one.model.restore(document.series[()][0])
        return one
    group = Group(schema, settings, document.job)
    group.restore(document.series, document.panel)
    return group


def read_forecaster(path: str | os.PathLike[str]) -> Forecaster:
    with read_document(path) as saved:
        return restored(Document.restore(saved))


def load(path: str | os.PathLike[str]) -> Model | Group:
    """What `save` or `--state` wrote: a `Model`, or a `Group` if it has series or quantiles."""
    forecaster = read_forecaster(path)
    forecaster.flush()
    return forecaster.for_python()
