"""The tables that a job gives: as CSV files, and kept for Python."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from olframe.data.reader import Reader, Rows
from olframe.data.writer import csv_output, csv_printed
from olframe.geometry.domains import Simplex
from olframe.geometry.vectors import Array
from olframe.jobs.series import Forecasts
from olframe.model.forecaster import Forecaster
from olframe.model.stepping import coordinate_names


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
        self.keys, self.names = list(keys), _apart(names, keys)
        self._parts: list[list[Any]] | None = [] if kept else None
        self._writer = None
        if path is not None:
            header = self.keys + self.names
            opened = csv_printed(header) if str(path) == "-" else csv_output(path, header)
            self._writer = stack.enter_context(opened)

    @property
    def wanted(self) -> bool:
        return self._writer is not None or self._parts is not None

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
        self.predictions = Output(stack, paths[0], self.carried, names, kept)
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
        if self.predictions.wanted:
            self.predictions.write([*keys, *self.loss.output(forecasts.predictions[chosen]).T])
        if self.weights.wanted:
            count, quantiles, width = (weights := forecasts.weights[chosen]).shape
            columns = [key.take(np.repeat(np.arange(count), quantiles)) for key in keys]
            columns += [np.tile(self.quantiles, count)] if self.quantiles else []
            bias, *experts = weights.reshape(-1, width).T
            self.weights.write(columns + experts + ([bias] if self.has_bias else []))


def coefficients_output(
    stack: ExitStack, group: Forecaster, by: Sequence[str], path: Path | None, kept: bool
) -> Output:
    names = ["feature", "coefficient"]
    return Output(stack, path, by, ["quantile", *names] if group.quantiles else names, kept)


def write_coefficients(output: Output, group: Forecaster) -> None:
    """A row for each feature of each model, save for the zeros of features that have no name."""
    features, intercept = group.schema.features, group.games[0].intercept
    listed = np.append(np.ones(int(intercept), bool), features.listed())
    for key in group.series_keys():
        for level, values in zip(group.quantiles or [None], group.points(key), strict=True):
            places = np.flatnonzero((values != 0) | listed)
            names = pa.array(coordinate_names(features, intercept, places), pa.string())
            keys = [pa.repeat(it, len(places)) for it in (key if level is None else (*key, level))]
            output.write([*keys, names, values[places]])


def _has_bias(group: Forecaster) -> bool:
    """Whether a forecast may be more than the weighted sum of the experts'."""
    game = attrs.evolve(group.games[0], dim=group.schema.features.width)
    is_convex = group.settings.learner.plays_in(game).is_a(Simplex)
    return bool(group.quantiles or group.settings.bounds) or not is_convex


def _apart(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Headings of our own, in brackets where the user has a column of that name."""
    return [f"({name})" if name in taken else name for name in names]
