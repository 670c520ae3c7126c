"""Many series and levels, whose rows are forecast and learned in the order that their times set."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from olframe.data.schema import Schema
from olframe.engine.loop import LEARN, PREDICT, STEP
from olframe.errors import RowError
from olframe.geometry.vectors import Array
from olframe.model.backlog import Backlog
from olframe.model.bands import Bands
from olframe.model.levels import Levels, Mix, Plan
from olframe.model.pooling import Pooling
from olframe.model.schedule import deferred, horizons, schedule
from olframe.model.signs import Signs
from olframe.model.tallies import Tallies
from olframe.options import ModelOptions
from olframe.protocol.feature import Term
from olframe.protocol.game import Game
from olframe.state.damage import require


class Panel:
    """Series are known by number. A row passes through these parts, of which all but the first
    are optional: its series' own learners, the pool, the bands, and the bounds.
    """

    def __init__(self, schema: Schema, settings: ModelOptions, games: Sequence[Game]) -> None:
        """`games` are those that the learners play."""
        self.schema, self.settings = schema, settings
        self.own = Levels("own", schema.learner(settings.learner), games, schema)
        self.pooling = Pooling(self.own) if settings.pool else None
        self.bands = Bands(settings.quantiles, settings.pool) if settings.has_bands else None
        self.backlog: Backlog | None = None
        self.learned = 0
        self.newest = Tallies([-np.inf])
        """The time of each series' newest label."""
        self.known_until = Tallies([-np.inf])
        """The latest `due` of the labels that each series, or the pool, has learned."""
        self._signs = Signs()

    def units(self, series: Array) -> Array:
        """Series of one unit learn from each other's labels."""
        return series * (not self.settings.pool)

    def forecast(self, new: Backlog, weighed: bool, timed: bool) -> Mix:
        """Forecast some rows, and learn every row that falls due meanwhile."""
        waiting = len(self.backlog or ())
        rows = self.backlog.before(new) if self.backlog else new
        if timed:
            rows = attrs.evolve(rows, due=deferred(rows.series, rows.times, rows.origins, rows.due))
        labelled = ~np.isnan(rows.batch.y)
        steps = schedule(self.units(rows.series), rows.origins, rows.due, labelled, waiting)
        try:
            mix = self._learn(rows, steps, waiting, weighed)
        except RowError as error:
            raise error.moved(-min(waiting, error.row)) from None
        return Mix(mix.predictions[waiting:], mix.weights[waiting:])

    def predict(self, rows: Backlog, weighed: bool, kept: bool = True) -> Mix:
        """By the `kept` models, or else as each series' next row. It leaves no trace."""
        steps, ahead = np.arange(len(rows)) * STEP + PREDICT, np.full(len(rows), np.inf)
        if not kept:
            ahead = 1.0 + np.array([self._open_times(series) for series in rows.series])
        return self._play(Plan(rows, steps, ahead), weighed)

    def flush(self) -> None:
        """Learn the labels that are held back."""
        if rows := self.backlog:
            order = np.argsort(rows.due, kind="stable")
            steps = order[~np.isnan(rows.batch.y[order])] * STEP + LEARN
            if len(steps):
                self._learn(rows, steps, len(rows), weighed=False)

    def points(self, series: int) -> Array:
        points = self.own.points(series)
        points = self.pooling.points(series, points) if self.pooling else points
        if not self.bands:
            return points
        points = np.tile(points, (len(self.bands.levels), 1))
        if self.own.games[0].intercept:
            points[:, 0] += self._offsets(self.bands, series)
        return points

    def terms(self, series: int) -> list[list[Term]]:
        """Features are for streams, which have no pool and one learner for all of a band."""
        terms = self.own.terms(series)
        return terms * len(self.bands.levels) if self.bands else terms

    def biases(self, series: int) -> Array:
        biases = self.own.biases(series)
        biases = self.pooling.biases(series, biases) if self.pooling else biases
        if not self.bands:
            return biases
        return biases + self._offsets(self.bands, series) * (not self.own.games[0].intercept)

    def forget(self, series: Array) -> None:
        """For series that are not pooled."""
        self.own.forget(series)
        for tallies in self._tallies().values():
            tallies.forget(series)
        if self.backlog and len(series):
            self.backlog = self.backlog.take(np.flatnonzero(~np.isin(self.backlog.series, series)))

    def export(self) -> dict[str, Any]:
        return {
            "learners": {it.name: it.export() for it in self._learners()},
            "tallies": {name: it.export() for name, it in self._tallies().items()},
            "backlog": self.backlog and self.backlog.export(),
            "learned": self.learned,
        }

    def restore(self, saved: dict[str, Any], series: int) -> None:
        levels, self.learned = len(self.settings.quantiles), int(saved["learned"])
        rows = self.backlog = saved["backlog"] and Backlog.restore(saved["backlog"], series, levels)
        for learners in self._learners():
            learners.restore(saved["learners"][learners.name], rows)
        for name, tallies in self._tallies().items():
            tallies.restore(saved["tallies"].get(name, tallies.export()))
        require(len(self.newest.export()) >= series, "a series lacks its newest label")
        if rows:
            require(rows.batch.x.shape[1] <= self.schema.features.width, "a row is too wide")
            self._complete_notes(rows)

    def _complete_notes(self, rows: Backlog) -> None:
        """A part that has changed since the rows were saved notes what it would now."""
        again = attrs.evolve(self._with_every_expert(rows), notes={})
        places = np.arange(len(rows))
        steps, newest = places * STEP + PREDICT, self.newest.of(rows.series)[:, 0].copy()
        ahead = horizons(steps, rows.series, rows.times, places >= 0, 0, newest)
        self._play(Plan(again, steps, ahead), weighed=False)
        for name, notes in again.notes.items():
            require(rows.notes.setdefault(name, notes).shape == notes.shape, "a note is too short")

    def _with_every_expert(self, rows: Backlog) -> Backlog:
        return rows.widened(self.schema.features.width) if self.schema.experts else rows

    def _learn(self, rows: Backlog, steps: Array, waiting: int, weighed: bool) -> Mix:
        rows, counted = self._with_every_expert(rows), np.ones(len(rows), bool)
        if self.schema.experts:
            counted[:] = ~np.isnan(rows.heard()).all(axis=(1, 2))
        newest = self.newest.of(rows.series)[:, 0]
        ahead = horizons(steps, rows.series, rows.times, counted, waiting, newest)
        mix = self._play(Plan(rows, steps, ahead), weighed)
        learned = steps[steps & LEARN > 0] // STEP
        units = self.units(rows.series[learned])
        np.maximum.at(self.known_until.of(units)[:, 0], units, rows.due[learned])
        self.backlog, self.learned = rows.without(learned), self.learned + len(learned)
        return mix

    def _play(self, plan: Plan, weighed: bool) -> Mix:
        mix = self.own.play(plan, plan.rows.series, weighed)
        if self.pooling:
            mix = self.pooling.play(plan, mix, weighed)
        if self.bands:
            mix = self._with_bands(self.bands, plan, mix)
        predictions = mix.predictions
        if len(self.settings.quantiles) > 1:  # Sorting never raises the summed pinball loss.
            ordered = np.sort(predictions)
            predictions[~np.isnan(predictions)] = ordered[~np.isnan(ordered)]
        if self.bands or (self.pooling and not self.own.games[0].loss.has_classes):
            predictions = np.clip(predictions, *self._signs.bounds(plan, self.schema.experts))
        if self.settings.bounds:
            predictions = np.clip(predictions, min(self.settings.bounds), max(self.settings.bounds))
        return Mix(predictions, mix.weights)

    def _with_bands(self, bands: Bands, plan: Plan, mix: Mix) -> Mix:
        centres, series = mix.predictions[:, 0], plan.rows.series
        quantiles = bands.play(
            plan, centres, plan.rows.heard()[:, 0] if self.schema.experts else None
        )
        if np.isinf(plan.ahead).any():
            numbers, places = np.unique(series, return_inverse=True)
            widening = np.array(list(map(self._widening, numbers.tolist())))[places]
            quantiles = centres[:, None] + widening[:, None] * (quantiles - centres[:, None])
        return Mix(quantiles, np.repeat(mix.weights, len(bands.levels), axis=1))

    def _offsets(self, bands: Bands, series: int) -> Array:
        return self._widening(series) * bands.offsets(series)

    def _widening(self, series: int) -> float:
        """The bands were calibrated on the forecasts played, and the kept model may err more."""
        found = self.own.findings(series)
        if not (found.played_loss and found.kept_loss):
            return 1.0
        return max(found.kept_loss / found.played_loss, 1.0) ** 0.5

    def _open_times(self, series: int) -> int:
        """How many times the series has forecast since its newest label."""
        if not self.backlog:
            return 0
        times = self.backlog.times[self.backlog.series == series]
        return len(np.unique(times[times > self.newest.of(series)[series]]))

    def _learners(self) -> list[Levels]:
        return [self.own, self.pooling.learners] if self.pooling else [self.own]

    def _tallies(self) -> dict[str, Tallies]:
        tallies = {"newest": self.newest, "known until": self.known_until, "signs": self._signs}
        tallies |= self.pooling.tallies() if self.pooling else {}
        return tallies | (self.bands.tallies() if self.bands else {})
