"""From an input, through the schema, to the engine's batches."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from olframe.data.cells import folded, quoted
from olframe.data.encoding import encode_indices, encode_labels, encode_page, encode_weights
from olframe.data.inputs import Input
from olframe.data.libsvm import LABEL, LibsvmFile
from olframe.data.order import (
    Series,
    Timeline,
    series_of,
)
from olframe.data.page import Page
from olframe.data.paging import Paging
from olframe.data.roles import Roles, assign_roles
from olframe.data.schema import Schema
from olframe.data.totals import RunningTotals
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.options import flag
from olframe.protocol.batch import Batch
from olframe.protocol.loss import Loss


@attrs.frozen(eq=False)
class Rows:
    """A page, in the engine's terms. If the table had to be sorted, it is the whole table."""

    page: Page
    batch: Batch
    times: Array | None
    series: Series
    blocks: pa.Array | None
    """The `--block` column."""
    blank: Array
    """Where a row has neither a label nor any forecast: a date that is yet to be filled in."""


class Reader:
    """Gives an input's rows in time order, as often as it is iterated.

    Without a `loss` the rows are only to be predicted: they keep their order, and have no labels.
    With a `label`, the table needs no target, and every row has that one.
    """

    def __init__(
        self,
        data: Input,
        schema: Schema,
        loss: Loss | None,
        awake: Input | None = None,
        label: float | None = None,
    ) -> None:
        self.data, self.schema, self.loss = data, schema, loss
        self.learning, self._label = loss is not None, np.nan if label is None else label
        self._notation = schema.notation(self.learning)
        if self.learning and schema.options.time:
            data.make_rereadable()
        self._series: dict[tuple[str, ...], None] = {}
        table = self._open()
        self.name, self._unread, self._paging = table.name, [table], None
        if isinstance(table, LibsvmFile):
            _refuse_table_options(table.name, schema)
            self.roles = Roles(target=LABEL if self.learning else None)
        else:
            required = [*schema.options.roles] if self.learning else ["by"]
            required += ["target"] if self.learning and label is None else []
            self.roles = assign_roles(table, schema, self.learning, required)
            self._refuse_unusable()
            self._paging = Paging(table, self._open, self.roles, schema, awake, self.learning)

    def __iter__(self) -> Iterator[Rows]:
        rows = None
        for rows in self._from_table(self._paging) if self._paging else self._from_libsvm():
            yield rows
        if rows is None:
            raise InputError(f"{self.name} has no rows of data")

    def notes(self) -> list[str]:
        """What was skipped, left out, turned round or kept apart."""
        notes, first = list(self._paging.notes if self._paging else ()), dict[str, str]()
        for name in map(" / ".join, self._series):
            if (other := first.setdefault(folded(name), name)) != name:
                notes.append(
                    f"{quoted(other)} and {quoted(name)} are two series, as they are spelt"
                )
                break
        return notes + self.roles.notes()

    def _open(self) -> Any:
        options, features = self.schema.options, self.schema.features
        expected = [options.target] if options.target else []
        if not self.learning:
            expected += [*features.numbers, *features.categories]
        if not isinstance(self.data.data, Path):  # A frame's index may hold these.
            expected += [*options.time, *options.by, *options.only, *features.numbers]
        return self.data.open(expected, self._notation)

    def _from_libsvm(self) -> Iterator[Rows]:
        for lines in (self._unread.pop() if self._unread else self._open()).pages():
            page = lines.labels
            batch = Batch(encode_indices(lines, self.schema, self.learning), self._labels(page))
            yield Rows(page, batch, None, series_of(page, ()), None, np.zeros(len(page), bool))

    def _from_table(self, paging: Paging) -> Iterator[Rows]:
        roles, schema = self.roles, self.schema
        timeline, totals = Timeline(roles.time, roles.by, schema.times), RunningTotals(roles)
        for page, awake in paging:
            x, labels = encode_page(page, roles, schema, self.learning), self._labels(page)
            if self.loss and roles.target and not (self.loss.has_classes or roles.time):
                totals.check(page, labels)
            batch = Batch(x, labels, encode_weights(page, roles.sample_weight, labels), awake)
            blank = np.isnan(labels) if schema.experts else np.zeros(len(page), bool)
            if blank.any():
                blank[blank] = np.isnan(batch.x[blank]).all(axis=1)
            series = series_of(page, roles.by)
            self._series |= dict.fromkeys(series)
            if schema.experts:
                self._refuse_mixed_units(page)
            times = timeline.read(page, series) if roles.time and self.learning else None
            blocks = page.text(roles.block) if roles.block else None
            yield Rows(page, batch, times, series, blocks, blank)

    def _labels(self, page: Page) -> Array:
        if self.roles.target is None or self.loss is None:
            return np.full(len(page), self._label)
        return encode_labels(page, self.roles.target, self.schema, self.loss)

    def _refuse_mixed_units(self, page: Page) -> None:
        units = self._notation.units
        used = {units[it]: it for it in (self.roles.target, *self.roles.numbers) if it in units}
        if len(used) > 1:
            (one, first), (other, second), *_ = used.items()
            problem = f"it is in {quoted(other)}, and {quoted(first)} in {quoted(one)}"
            raise page.refusal(0, second, f"{problem}: write the forecasts in one unit")

    def _refuse_unusable(self) -> None:
        roles, options = self.roles, self.schema.options
        ignored, kept = set(map(folded, options.ignore)), set(map(folded, options.only))
        lacking = [it for it in roles.absent if folded(it) not in ignored]
        lacking = [it for it in lacking if not kept or folded(it) in kept]
        if lacking and not (self.learning or self.schema.experts):
            raise InputError(
                f"{self.name} lacks the model's column {quoted(lacking[0])}: add it, empty if its "
                "values are missing"
            )
        if options.hash_bits and self.learning and not self.schema.features.categories:
            raise InputError(
                f"--hash-bits applies to categories, and {self.name} has no text column: name its "
                "ID columns with --categorical"
            )


def _refuse_table_options(name: str, schema: Schema) -> None:
    options, features = schema.options, schema.features
    if schema.experts:
        raise InputError(f"{name} is LIBSVM, and forecasts come as a table with named columns")
    if features.numbers or features.categories:
        raise InputError(f"{name} is LIBSVM, and the model was learned from a table")
    listed = [it for it in ("only", "ignore", "categorical") if getattr(options, it)]
    if named := [*options.roles, *listed]:
        raise InputError(f"{name} is LIBSVM, which has no column for {flag(named[0])} to name")
