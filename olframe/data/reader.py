"""From an input, through the schema, to the engine's batches."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from olframe.data.arranging import settle_layout
from olframe.data.calendar import Calendar, Timing
from olframe.data.cells import folded, quoted
from olframe.data.classes import Classes
from olframe.data.encoding import encode_indices, encode_labels, encode_page, encode_weights
from olframe.data.inputs import Input
from olframe.data.libsvm import LABEL, LibsvmFile
from olframe.data.misreadings import Misreadings
from olframe.data.order import Timeline, combined_codes, row_keys, series_of
from olframe.data.page import Page
from olframe.data.paging import Paging
from olframe.data.pivot import Listing, Pivoted, pivoted
from olframe.data.roles import Roles, assign_roles
from olframe.data.schema import Schema
from olframe.data.series import Key, Series, series_name
from olframe.data.table import Tabular
from olframe.data.times import TimeReader
from olframe.data.totals import RunningTotals
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.options import ModelOptions, flag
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
    timing: Timing
    keys: Array | None = None
    """What each row is known by in its series: its time, and its origin if it has one."""
    by_level: Array | None = None
    """If the experts give quantiles: by row, level and expert. `batch` has the middle level."""

    @property
    def origins(self) -> Array:
        return self.timing.origins

    @property
    def horizons(self) -> Array:
        return self.timing.horizons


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
        settings: ModelOptions | None = None,
    ) -> None:
        self.data, self.schema, self.loss = data, schema, loss
        self.settings = settings = settings or ModelOptions()
        self.pivoted: Pivoted | None = None
        self._misreadings: Misreadings | None = None
        self.learning, self._label = loss is not None, np.nan if label is None else label
        self._notation = schema.notation(self.learning)
        if self.learning and schema.options.time:
            data.make_rereadable()
        self._series: dict[Key, int] = {}
        table = self._open()
        if isinstance(table, Tabular):
            table = self._laid_out(table, awake is not None)
        self.name, self._unread, self._paging = table.name, [table], None
        if isinstance(table, LibsvmFile):
            _refuse_table_options(table.name, schema)
            self.roles = Roles(target=LABEL if self.learning else None)
        else:
            required = [*schema.options.roles] if self.learning else ["by"]
            required += ["target"] if self.learning and label is None else []
            self.roles = assign_roles(table, schema, self.learning, required)
            if (origin := schema.options.origin) and folded(origin) in map(folded, table.columns):
                self.roles.origin = table.find(origin, "--origin")
            self._refuse_unusable()
            whole = self.learning and bool(origin or settings.pool)
            if schema.experts and self.learning:
                self._misreadings = Misreadings(table, self.roles, schema.options)
            watched = self._misreadings.columns if self._misreadings else ()
            self._paging = Paging(
                table, self._open, self.roles, schema, awake, self.learning, whole, watched
            )

    def __iter__(self) -> Iterator[Rows]:
        rows = None
        for rows in self._from_table(self._paging) if self._paging else self._from_libsvm():
            yield rows
        if rows is None:
            raise InputError(f"{self.name} has no rows of data")

    def classes_ahead(self, known: Classes) -> Classes:
        """With the table's first labels, up to two in all. A pipe cannot be read ahead."""
        if self.roles.target is None or not self.data.is_rereadable:
            return known
        target = self.roles.target
        pages = (
            self._paging.of_column(target)
            if self._paging
            else (lines.labels for lines in self._open().pages())
        )
        for page in pages:
            known = known.meeting(page.coded(target)[0], self.schema.options.missing)
            if len(known.names) == 2:
                break
        return known

    def notes(self) -> list[str]:
        """What was skipped, left out, turned round or kept apart."""
        notes, first = list(self._paging.notes if self._paging else ()), dict[str, str]()
        for name in map(series_name, self._series):
            if (other := first.setdefault(folded(name), name)) != name:
                notes.append(
                    f"{quoted(other)} and {quoted(name)} are two series, as they are spelt"
                )
                break
        if self.pivoted and (unused := self.pivoted.unused_levels):
            levels = ", ".join(map(str, unused))
            notes.append(f"levels left out, as --quantiles or the state has others: {levels}")
        return notes + self.roles.notes()

    @property
    def listing(self) -> Listing | None:
        return self.pivoted.listing if self.pivoted else None

    def assumption(self) -> str:
        """What each forecast is taken to have known."""
        return self._calendar().assumption()

    def moment(self, typed: Any) -> float:
        """A time that was given as an option, in the units of the table's times."""
        if not self.roles.time:
            raise InputError("--score-from needs the column of times: give --time")
        cells = pa.record_batch([pa.array([str(typed)])], ["--score-from"])
        page = Page("the options", np.ones(1, int), cells, self._notation)
        try:
            return float(
                TimeReader(["--score-from"], copy.copy(self.schema.times)).read(page, {})[0]
            )
        except InputError as error:
            raise InputError(f"--score-from: {str(error).split(': ', 1)[1]}") from None

    def _calendar(self) -> Calendar:
        return Calendar(self.schema.options, self.settings, self.roles, self.schema.times)

    def _laid_out(self, table: Tabular, has_awake: bool) -> Tabular:
        """With a row for each forecast and a column for each expert."""
        schema = self.schema
        if schema.experts and self.learning:
            settle_layout(table, schema, self.settings)
        options = schema.options
        self.pivoted = pivoted(table, schema, self.settings.quantiles)
        if not self.pivoted:
            return table
        if has_awake and (options.level or options.expert):
            raise InputError(
                "--awake does not go with --expert or --level: leave a sleeper's cells empty"
            )
        if self.learning:
            schema.declare(table.columns)
        return self.pivoted.table

    def _open(self) -> Any:
        if self.pivoted:
            return self.pivoted.table
        options, features = self.schema.options, self.schema.features
        expected = [options.target] if options.target else []
        if not self.learning:
            expected += [*features.numbers, *features.categories, *filter(None, [options.value])]
        if not isinstance(self.data.data, Path):  # A frame's index may hold these.
            expected += [*options.time, *options.by, *options.only, *features.numbers]
            expected += filter(None, [options.origin, options.level, options.expert])
        return self.data.open(expected, self._notation)

    def _from_libsvm(self) -> Iterator[Rows]:
        calendar = self._calendar()
        for lines in (self._unread.pop() if self._unread else self._open()).pages():
            page = lines.labels
            batch = Batch(encode_indices(lines, self.schema, self.learning), self._labels(page))
            series = Series.one(len(page))
            timing = calendar.read(page, series.codes, None, None)
            yield Rows(page, batch, None, series, None, np.zeros(len(page), bool), timing)

    def _from_table(self, paging: Paging) -> Iterator[Rows]:
        roles, schema = self.roles, self.schema
        timeline = Timeline(roles.time, roles.by, schema.times, roles.origin)
        calendar, totals = self._calendar(), RunningTotals(roles)
        for page, awake in paging:
            x, labels = encode_page(page, roles, schema, self.learning), self._labels(page)
            if self.loss and roles.target and not (self.loss.has_classes or roles.time):
                totals.check(page, labels)
            series, times, origins = series_of(page, roles.by), None, None
            if roles.time and self.learning:
                times, origins = timeline.moments(page, series)
            if times is not None and origins is not None:
                labels = _shared_by_origins(labels, series, times)
            batch = Batch(x, labels, encode_weights(page, roles.sample_weight, labels), awake)
            blank = np.isnan(labels) if schema.experts else np.zeros(len(page), bool)
            if blank.any():
                blank[blank] = np.isnan(batch.x[blank]).all(axis=1)
            if schema.experts:
                self._refuse_mixed_units(page)
            if self._misreadings:
                self._misreadings.check_layout(page)
            keys = None if times is None else row_keys(times, origins)
            if keys is not None:
                timeline.check(page, series, keys)
            timing = calendar.read(page, series.numbered(self._series), times, origins)
            self._refuse_leaks(page, series, timing)
            blocks = page.text(roles.block) if roles.block else None
            yield Rows(page, batch, times, series, blocks, blank, timing, keys, self._levels(page))

    def _refuse_leaks(self, page: Page, series: Series, timing: Timing) -> None:
        """A delay is the user's own word on when the labels come."""
        settings = self.settings
        if self._misreadings and self.roles.origin:
            self._misreadings.check_horizons(page, timing.horizons, settings.pool)
        elif self._misreadings and not (settings.delay or settings.lag):
            blocks = timing.origins if self.schema.options.block else None
            self._misreadings.check_leaks(page, series, blocks)

    def _levels(self, page: Page) -> Array | None:
        if not (self.pivoted and self.pivoted.levels):
            return None
        values, experts = self.pivoted.values[self.pivoted.places_of(page)], self.pivoted.experts
        features, columns = self.schema.features, self.pivoted.table.columns[-len(experts) :]
        by_level = np.full((*values.shape[:2], features.width), np.nan)
        for at, name in enumerate(columns):
            if name in self.roles.numbers:
                by_level[:, :, features.numbers[name]] = values[:, :, at]
        return by_level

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


def _shared_by_origins(labels: Array, series: Series, times: Array) -> Array:
    """An actual is that of every forecast of its series and time, whichever row holds it."""
    if not (gaps := np.isnan(labels)).any():
        return labels
    same = combined_codes([series.codes, np.unique(times, return_inverse=True)[1]], len(labels))
    actuals = np.full(len(labels), np.nan)
    actuals[same[~gaps]] = labels[~gaps]
    return np.where(gaps, actuals[same], labels)


def _refuse_table_options(name: str, schema: Schema) -> None:
    options, features = schema.options, schema.features
    if schema.experts:
        raise InputError(f"{name} is LIBSVM, and forecasts come as a table with named columns")
    if features.numbers or features.categories:
        raise InputError(f"{name} is LIBSVM, and the model was learned from a table")
    listed = [it for it in ("only", "ignore", "categorical") if getattr(options, it)]
    if named := [*options.roles, *listed]:
        raise InputError(f"{name} is LIBSVM, which has no column for {flag(named[0])} to name")
