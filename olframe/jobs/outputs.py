"""The tables that a job gives: as CSV files, and kept for Python."""

import pickle
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from olframe.data.classes import spelling
from olframe.data.reader import Reader, Rows
from olframe.data.writer import csv_output, csv_printed
from olframe.geometry.domains import Simplex
from olframe.geometry.vectors import Array
from olframe.jobs.ledger import with_classes
from olframe.jobs.series import Forecasts
from olframe.model.forecaster import Forecaster
from olframe.model.stepping import coordinate_names
from olframe.model.terms import named_terms
from olframe.protocol.loss import Loss
from olframe.state.atomic import writing


class Output:
    """One table, which goes to a file, to memory, to both or nowhere."""

    def __init__(
        self,
        stack: ExitStack,
        path: Path | None,
        keys: Sequence[str],
        names: Sequence[str],
        kept: bool,
    ) -> None:
        """Without `names`, it waits for `begin`."""
        self.keys, self.names = list(keys), _apart(names, keys)
        self._parts: list[list[Any]] | None = [] if kept else None
        self._writer = None
        if path is not None:
            header = self.keys + self.names if names else []
            opened = csv_printed(header) if str(path) == "-" else csv_output(path, header)
            self._writer = stack.enter_context(opened)

    @property
    def wanted(self) -> bool:
        return self._writer is not None or self._parts is not None

    def begin(self, names: Sequence[str]) -> None:
        self.names = _apart(names, self.keys)
        if self._writer:
            self._writer.write([pa.array([name]) for name in self.keys + self.names])

    def write(self, columns: list[Any]) -> None:
        if self._writer:
            self._writer.write(columns)
        if self._parts is not None:
            self._parts.append(columns)

    def table(self) -> pa.Table:
        columns = [
            pa.chunked_array(map(pa.array, parts)) for parts in zip(*self._parts or (), strict=True)
        ]
        return pa.table(columns, self.keys + self.names)


class ClassOutput:
    """Predictions of classes. While new ones may come, the rows wait on disk for their header."""

    def __init__(self, stack: ExitStack, output: Output, group: Forecaster, growing: bool) -> None:
        self._output, self._group = output, group
        self._spool = stack.enter_context(tempfile.TemporaryFile()) if growing else None  # noqa: SIM115
        self._waiting = 0

    def add(self, keys: list[Any], scores: Array) -> None:
        if self._spool is None:
            self._write(keys, scores)
            return
        with writing(Path(tempfile.gettempdir())):
            pickle.dump((keys, scores), self._spool)
            self._spool.flush()
        self._waiting += 1

    def finish(self) -> None:
        if self._spool is not None:
            self._spool.seek(0)
            for _ in range(self._waiting):
                self._write(*pickle.load(self._spool))

    def _write(self, keys: list[Any], scores: Array) -> None:
        group = self._group
        scores = with_classes(scores, group.outputs)
        columns = class_columns(group.schema.classes, scores, group.games[0].loss)
        if not self._output.names:
            self._output.begin(list(columns))
        self._output.write([*keys, *columns.values()])


def class_columns(known: Any, scores: Array, loss: Loss) -> dict[str, Any]:
    """The likeliest class, and then each class's probability."""
    names, chances = known.names, loss.output(scores)
    labels = known.labels if len(set(map(type, known.labels))) == 1 else names or [""]
    likeliest = pa.array(scores.argmax(axis=1), mask=np.isnan(chances[:, 0]))
    shares = {f"p:{names[number]}": chances[:, number] for number in known.shown.tolist()}
    return {"prediction": pa.array(labels).take(likeliest)} | shares


class RowOutputs:
    """The predictions and the weights, which follow the input row by row, in its own order.

    A long table has a row here for each forecast, and a table of levels one for each level too.
    """

    def __init__(
        self,
        stack: ExitStack,
        group: Forecaster,
        reader: Reader,
        paths: Sequence[Path | None],
        kept: bool,
    ) -> None:
        self.loss, self._pivoted, self._listing = (
            group.games[0].loss,
            reader.pivoted,
            reader.listing,
        )
        self._keys, level = reader.roles.carried, reader.pivoted and reader.pivoted.level_column
        self.carried = [*self._keys, level] if level else self._keys
        self.quantiles = () if level else group.quantiles
        """The levels that have a column each among the predictions, and a row among the weights."""
        names = [f"q{level}" for level in self.quantiles] or ["prediction"]
        names = [] if self.loss.multinomial else names
        self.predictions = Output(stack, paths[0], self.carried, names, kept)
        self._classes = None
        if self.loss.multinomial and self.predictions.wanted:
            self._classes = ClassOutput(stack, self.predictions, group, reader.learning)
        features, kept = group.schema.features, kept and group.schema.experts
        experts = features.names(range(features.width)) if group.schema.experts else []
        self.has_bias = bool(paths[1] or kept) and _has_bias(group)
        before, after = ["quantile"] if self.quantiles else [], ["bias"] if self.has_bias else []
        names = [*_apart(before, experts), *experts, *_apart(after, experts)]
        self.weights = Output(stack, paths[1], self.carried, names, kept)

    @property
    def input_rows(self) -> Array | None:
        """The number of the input row that each row here stands for, if the table was pivoted."""
        if self._listing:
            return self._listing.rows
        return self._pivoted.table.whole.rows if self._pivoted else None

    def add(self, rows: Rows, forecasts: Forecasts) -> None:
        if not (self.predictions.wanted or self.weights.wanted):
            return
        order = np.argsort(rows.page.rows, kind="stable")
        chosen: Any = order
        if self._listing and self._pivoted:  # Such a table is one page.
            order, levels = order[self._listing.forecasts], self._listing.levels
            chosen = order[:, None], levels[:, None]
        keys = [rows.page.text(column).take(order) for column in self._keys]
        keys += [np.take(self._pivoted.levels, levels)] if self._listing and self._pivoted else []
        if self._classes:
            self._classes.add(keys, forecasts.predictions[chosen])
        elif self.predictions.wanted:
            self.predictions.write([*keys, *self.loss.output(forecasts.predictions[chosen]).T])
        if self.weights.wanted:
            count, quantiles, width = (weights := forecasts.weights[chosen]).shape
            columns = [key.take(np.repeat(np.arange(count), quantiles)) for key in keys]
            columns += [np.tile(self.quantiles, count)] if self.quantiles else []
            bias, *experts = weights.reshape(-1, width).T
            self.weights.write(columns + experts + ([bias] if self.has_bias else []))

    def finish(self) -> None:
        if self._classes:
            self._classes.finish()


def coefficients_output(
    stack: ExitStack, group: Forecaster, by: Sequence[str], path: Path | None, kept: bool
) -> Output:
    part = ["quantile"] if group.quantiles else ["class"] if group.games[0].classes else []
    return Output(stack, path, by, [*part, "feature", "coefficient"], kept)


def write_coefficients(output: Output, group: Forecaster) -> None:
    """A row for each feature and term of each model, save for the zeros that have no name."""
    features, intercept = group.schema.features, group.games[0].intercept
    listed = np.append(np.ones(int(intercept), bool), features.listed())
    for key in group.series_keys():
        parts: Sequence[Any] = group.quantiles or [None]
        if group.games[0].classes:
            parts = list(map(spelling, group.classes_of(key)))
        for part, point, terms in zip(parts, group.points(key), group.terms(key), strict=True):
            places, found = np.flatnonzero((point != 0) | listed), named_terms(terms, features)
            names = pa.array([*coordinate_names(features, intercept, places), *found], pa.string())
            keys = [pa.repeat(it, len(names)) for it in (key if part is None else (*key, part))]
            output.write([*keys, names, np.append(point[places], list(found.values()))])


def _has_bias(group: Forecaster) -> bool:
    """Whether a forecast may be more than the weighted sum of the experts'."""
    game = attrs.evolve(group.games[0], dim=group.schema.features.width)
    is_convex = group.settings.learner.plays_in(game).is_a(Simplex)
    return bool(group.quantiles or group.settings.bounds) or not is_convex


def _apart(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Headings of our own, in brackets where the user has a column of that name."""
    return [f"({name})" if name in taken else name for name in names]
