"""A table's scores, from the forecasts as they were issued, whenever that was."""

import functools
from collections.abc import Iterator

import attrs
import numpy as np

from olframe.comparators.backtest import Backtest, Issued
from olframe.comparators.hindsight import TableOracles
from olframe.comparators.oracles import CONVEX
from olframe.comparators.scores import ScoreSums, across_levels, coverages
from olframe.comparators.verdict import Figures, Verdict
from olframe.data.reader import Reader, Rows
from olframe.data.series import Key, Runs, series_name, with_room
from olframe.engine import pacing
from olframe.errors import UnsuitableError
from olframe.geometry.vectors import Array
from olframe.jobs.series import Forecasts
from olframe.model.forecaster import Forecaster
from olframe.options import RunOptions

USUAL_BAND = 90
"""Of several bands, the verdict speaks of the one nearest to this percentage."""


class Scoreboard:
    """The learner's scores over all the series together; and, for experts, the verdict."""

    def __init__(self, group: Forecaster, reader: Reader, run: RunOptions) -> None:
        self.group, self.reader, self.quantiles = group, reader, group.quantiles
        self._score_from = run.score_from
        self._levels = [ScoreSums(game.loss, bool(self.quantiles)) for game in group.games]
        self._curve: dict[int, float] = {}
        if group.schema.experts:
            losses, settings = [game.loss for game in group.games], group.settings
            self._backtest = Backtest(losses, self.quantiles, settings.delay, settings.bounds)
            self.oracles = TableOracles(group.games, self.quantiles, run.oracles)
        self._origins, self._blocks = np.empty(0), np.empty(0, np.int64)
        self.series: dict[Key, int] = {}
        self.rows, self._early, self._checkpoints = 0, 0, pacing.checkpoints()
        self._next = next(self._checkpoints)
        self.final: Figures = {}
        self.curves: dict[str, Array] = {}
        self.absent: dict[str, str] = {}
        self.verdict: Verdict | None = None

    @property
    def rivals(self) -> dict[str, Figures]:
        return dict(self.verdict.rivals) if self.verdict else {}

    def add(self, rows: Rows, forecasts: Forecasts) -> None:
        series, counts = rows.series.numbered(self.series), self.counted(rows)
        self._early += int(np.count_nonzero(~counts))
        labels = np.where(counts, forecasts.labels, np.nan)
        self._add_own(forecasts.predictions, labels, rows.batch.weight)
        if self.group.schema.experts:
            issued = self._issued(rows, forecasts, series, counts)
            self._backtest.add(issued)
            self.oracles.add(issued)

    def counted(self, rows: Rows) -> Array:
        """Which rows are past the warm-up."""
        if self._score_from is None:
            return np.ones(len(rows.batch), bool)
        return self._start <= np.asarray(rows.times)

    @functools.cached_property
    def _start(self) -> float:
        """It is read as the table's times are, and so only after some of those."""
        return self.reader.moment(self._score_from)

    def _add_own(self, predictions: Array, labels: Array, weights: Array | None) -> None:
        start = 0
        while start < len(labels):
            if self.rows == self._next:
                self._read_loss()
                self._next = next(self._checkpoints)
            part = slice(start, min(len(labels), start + self._next - self.rows))
            for level, sums in enumerate(self._levels):
                sums.add(
                    predictions[part] if sums.loss.multinomial else predictions[part, level],
                    labels[part],
                    None if weights is None else weights[part],
                )
            self.rows, start = self.rows + part.stop - start, part.stop

    def _issued(self, rows: Rows, forecasts: Forecasts, series: Array, counts: Array) -> Issued:
        batch, timing, blocks = rows.batch, rows.timing, None
        due = timing.due
        if due is None:
            due = np.nextafter(timing.origins if rows.times is None else rows.times, np.inf)
        if self.group.settings.delay and timing.due is None:
            self._origins = with_room(self._origins, len(self.series), np.nan)
            self._blocks, runs = with_room(self._blocks, len(self.series), 0), Runs(series)
            opens = runs.previous(timing.origins, self._origins) != timing.origins
            blocks = runs.sums(opens, self._blocks)
        return Issued(
            predictions=forecasts.predictions,
            experts=batch.x if rows.by_level is None else rows.by_level,
            awake=batch.awake,
            labels=forecasts.labels,
            weights=counts * (1.0 if batch.weight is None else np.nan_to_num(batch.weight)),
            series=series,
            horizons=timing.horizons,
            origins=timing.origins,
            due=due,
            blocks=blocks,
        )

    def finish(self) -> None:
        self._read_loss()
        self.curves = {"round": np.array([*self._curve]), "loss": np.array([*self._curve.values()])}
        if not any(it.weight for it in self._levels):
            rows = "no row" if self._score_from is None else f"no row from {self._score_from} on"
            self.absent["loss"] = f"{rows} has both a forecast and a label"
            return
        self.final = across_levels(self.quantiles, self._levels)
        if self.group.schema.experts:
            self._judge(sum(it.weight for it in self._levels) / len(self._levels))

    def _judge(self, weight: float) -> None:
        oracles = self.oracles.finish()
        totals = {name: self.oracles.totals(name, len(self.series)) for name in oracles}
        experts, series = list(self.group.schema.features.numbers), map(series_name, self.series)
        try:
            verdict = self._backtest.verdict(experts, list(series), totals)
        except UnsuitableError as reason:
            self.absent["the verdict"] = str(reason)
            return
        self.verdict = attrs.evolve(
            verdict,
            rivals={name: oracles.get(name, {}) | it for name, it in verdict.rivals.items()},
            remarks=[*self._on_band(), *verdict.remarks, *self.premises()],
        )
        self.final |= {name: it for name, it in verdict.own.items() if name.startswith("relative")}
        if CONVEX in oracles:
            self.final["regret"] = (self.final["loss"] - oracles[CONVEX]["loss"]) * weight
        else:
            self.absent["regret"] = self.oracles.reason or "its comparator was not found"

    def premises(self) -> Iterator[str]:
        """What the scores rest on."""
        if self._score_from is not None:
            yield f"scored from {self._score_from} on: {self._early:,} earlier rows are left out"
        yield f"assumed: {self.reader.assumption()}"

    def _on_band(self) -> Iterator[str]:
        if bands := coverages(self.final):
            percent = min(bands, key=lambda it: abs(it - USUAL_BAND))
            yield f"the {percent:g}% band held {bands[percent]:.1%} of the actuals"

    def _read_loss(self) -> None:
        is_scored = any(it.weight for it in self._levels)
        figures = across_levels(self.quantiles, self._levels) if is_scored else {}
        self._curve[self.rows] = figures.get("loss", np.nan)
