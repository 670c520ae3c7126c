"""A job's `--out` folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from olframe import report
from olframe.comparators.baselines import UNIFORM, baselines
from olframe.data.reader import Rows
from olframe.data.series import Key, Runs, series_name, with_room
from olframe.geometry.vectors import Array
from olframe.jobs.outcome import Outcome
from olframe.jobs.series import Forecasts
from olframe.model.stepping import coordinate_names, fixed_names
from olframe.report.forecasts import MIX, actuals_of
from olframe.report.recent import ACTUAL, RecentForecasts, fanned, middle
from olframe.report.record import record_of
from olframe.report.scorecard import telling
from olframe.report.timeaxis import written
from olframe.report.verdicts import Statement, verdict_rows

DETAILED_SERIES = 3
"""So many of a table's first series have figures of their weights and losses over time."""
RECENT_SERIES = 6
"""With more series, only the largest, the worst, the middle and the best have recent forecasts."""


class JobReport:
    def __init__(self, folder: Path, outcome: Outcome) -> None:
        self.folder, self.outcome, self.group = folder, outcome, outcome.group
        self.paths = report.Recorder()
        self.series: dict[Key, report.ForecastRecorder] = {}
        levels = self.group.quantiles
        self._middle = middle(levels)
        names = [f"q{levels[at]}" for at in fanned(levels)] or [MIX, UNIFORM]
        self._recent, self._counts = RecentForecasts([ACTUAL, *names]), np.empty(0, np.int64)

    def add(self, rows: Rows, forecasts: Forecasts) -> None:
        if self.group.schema.experts:
            self._add_details(rows, forecasts)
            self._add_recent(rows, forecasts)

    def write(self) -> Path:
        record, schema = record_of(self.outcome.result), self.group.schema
        if not (schema.experts or schema.options.by):
            paths, intercept = self.paths.paths(), self.group.games[0].intercept
            if fixed_names(schema.features, intercept) is None:
                places = sorted({int(point.coefficient) for point in paths})
                named = coordinate_names(schema.features, intercept, places)
                names = dict(zip(map(str, places), named, strict=True))
                paths = [point._replace(coefficient=names[point.coefficient]) for point in paths]
            record = attrs.evolve(record, paths=paths)
        board = self.outcome.scoreboard
        for key, recorder in self.series.items():
            for oracle, losses in board.oracles.losses(board.series[key], self._middle).items():
                recorder.add_oracle(oracle, losses)
        return report.write(self.folder, [record], list(self.series.values()), more=self._rows())

    def _add_details(self, rows: Rows, forecasts: Forecasts) -> None:
        level, board = self._middle, self.outcome.scoreboard
        x = rows.batch.x if rows.by_level is None else rows.by_level[:, level]
        labels = np.where(board.counted(rows), forecasts.labels, np.nan)
        batch, series = attrs.evolve(rows.batch, x=x, y=labels), rows.series.numbered(board.series)
        for number, key in zip(range(DETAILED_SERIES), board.series, strict=False):
            if key not in self.series:
                experts, loss = self.group.schema.features.numbers, self.group.games[level].loss
                title = self.outcome.model_name(key, level)
                self.series[key] = report.ForecastRecorder(experts, loss, title)
            positions = np.flatnonzero(series == number)
            self.series[key].add(
                batch.take(positions),
                forecasts.predictions[positions, level],
                forecasts.weights[positions, level, 1:],
                None if rows.times is None else rows.times[positions],
                self._written,
            )

    def _add_recent(self, rows: Rows, forecasts: Forecasts) -> None:
        series, times = rows.series.numbered(self.outcome.scoreboard.series), rows.times
        if times is None:
            self._counts = with_room(self._counts, series.max() + 1, 0)
            times = Runs(series).sums(np.ones(len(series), bool), self._counts)
        labels, predictions = forecasts.labels, forecasts.predictions
        if levels := self.group.quantiles:
            shown = predictions[:, fanned(levels)]
        else:
            shown = np.column_stack([predictions, baselines(rows.batch.x, rows.batch.awake)[:, 0]])
        actuals = actuals_of(labels, self.group.games[0].loss)
        issued = ~np.isnan(predictions).all(axis=1)
        self._recent.add(series[issued], times[issued], np.column_stack([actuals, shown])[issued])

    def _written(self, times: Array) -> list[str]:
        return written(times, self.group.schema.times.numeric is not False)

    def _rows(self) -> Iterator[Any]:
        board = self.outcome.scoreboard
        yield from (Statement("note", text) for text in self.outcome.notes())
        if board.verdict:
            yield from verdict_rows(board.verdict)
        else:
            yield from (Statement("remark", text) for text in board.premises())
        numbers = {series_name(key): number for key, number in board.series.items()}
        names = list(numbers)[:RECENT_SERIES]
        if board.verdict and len(numbers) > RECENT_SERIES:
            names = [part.name for part in telling(board.verdict.by_series).values()]
        for name in dict.fromkeys(names):
            times = self._written(self._recent.times(numbers[name]))
            yield from self._recent.rows(numbers[name], name, times)
