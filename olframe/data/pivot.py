"""Long tables and tables of quantiles, as a row for each forecast and a column for each expert."""

import re
import sys
from collections.abc import Collection, Sequence

import attrs
import numpy as np
import pyarrow as pa

from olframe.data.cells import folded, quoted
from olframe.data.misreadings import refuse_levels
from olframe.data.order import combined_codes, joined
from olframe.data.page import Page
from olframe.data.schema import Schema
from olframe.data.table import MAX_COLUMNS, MemoryTable, Tabular
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.options import flag

BOUND = re.compile(r"(.+)-(lo|hi)-(\d\d?(?:\.\d+)?)")
"""statsforecast's `ETS-lo-90` is the lower end of that expert's central 90% interval."""
MOST_LEVELS = 200
MOST_CELLS = 2**28


@attrs.frozen(eq=False)
class Listing:
    """The rows of the outputs, in the input's order, where each level has a row of its own."""

    rows: Array
    """The number of each one's first row in the input."""
    forecasts: Array
    levels: Array
    """Its row of the pivoted table, and its place among the levels."""


@attrs.frozen(eq=False)
class Pivoted:
    """`table` holds the middle level. Each of its rows keeps the number of its first input row."""

    table: MemoryTable
    experts: list[str]
    levels: tuple[float, ...]
    values: Array
    """By row, level and expert."""
    level_column: str | None = None
    listing: Listing | None = None

    def places_of(self, page: Page) -> Array:
        """Where some rows lie in `table`."""
        return np.searchsorted(self.table.whole.rows, page.rows)


def pivoted(table: Tabular, schema: Schema, levels: Sequence[float]) -> Pivoted | None:
    """None if the table is in that layout already. `levels` are those wanted, if any are."""
    options = schema.options
    if not schema.experts:
        return None
    if options.level or options.expert:
        return _from_rows(table, schema, levels)
    bounds = _bounds_among(_unnamed(table, schema), schema)
    return _from_bounds(table, schema, bounds, levels) if bounds else None


def _unnamed(table: Tabular, schema: Schema) -> list[str]:
    options = schema.options
    named = [name for names in options.roles.values() for name in names]
    named += filter(None, [*options.ignore, options.level, options.expert, options.value])
    kept = set() if options.expert else set(map(folded, options.only))
    taken = set(map(folded, named))
    free = [name for name in table.columns if folded(name) not in taken]
    return [name for name in free if not kept or folded(name) in kept]


def _bounds_among(columns: Sequence[str], schema: Schema) -> dict[str, tuple[str, float]]:
    """Each one's expert and level. A state that took it for an expert goes on doing so."""
    bounds = {}
    for name in columns:
        if (found := BOUND.fullmatch(name)) and name not in schema.features.numbers:
            half = float(found[3]) / 200
            bounds[name] = found[1], round(0.5 - half if found[2] == "lo" else 0.5 + half, 10)
    return bounds


def _from_bounds(
    table: Tabular, schema: Schema, bounds: dict[str, tuple[str, float]], wanted: Sequence[float]
) -> Pivoted:
    """An expert's own column is taken for its median."""
    points = _forecast_columns(table, schema, leaving=bounds)
    columns = {name: (name, 0.5) for name in points} | bounds
    page = _whole(table, schema, list(columns))
    experts = list(dict.fromkeys(expert for expert, _ in columns.values()))
    levels = _chosen(table, sorted({level for _, level in columns.values()}), schema, wanted)
    values = np.full((len(page), len(levels), len(experts)), np.nan)
    for (expert, level), cells in zip(columns.values(), page.numbers(list(columns)).T, strict=True):
        if level in levels:
            values[:, levels.index(level), experts.index(expert)] = cells
    others = [name for name in page.cells.schema.names if name not in columns]
    return Pivoted(_wide(page, others, experts, values), experts, levels, values)


def _from_rows(table: Tabular, schema: Schema, wanted: Sequence[float]) -> Pivoted:
    options = schema.options
    level, expert, value = (
        (typed := getattr(options, it)) and table.find(typed, flag(it))
        for it in ("level", "expert", "value")
    )
    refuse_levels(table.sample, () if level else _unnamed(table, schema))
    columns = [value] if value else _forecast_columns(table, schema)
    page = _whole(table, schema, columns)
    experts, which = _experts_in(page, expert) if expert else (columns, np.zeros(len(page), int))
    levels, places = _levels_in(page, level, schema, wanted) if level else ((), 0 * which)
    kept = np.flatnonzero(places >= 0)
    page, which, places = page.take(kept), which[kept], places[kept]
    keys = [name for name in _keys(table, schema) if name not in (level, expert)]
    forecasts = _forecast_numbers(page, keys, places * len(experts) + which)
    firsts = np.unique(forecasts, return_index=True)[1]
    shape = len(firsts), max(len(levels), 1), len(experts)
    if np.prod(shape, dtype=float) > MOST_CELLS:
        raise InputError(
            f"{table.name} has {shape[0]:,} forecasts of {shape[1]} levels by {shape[2]:,} experts,"
            f" and the limit is {MOST_CELLS:,} in all"
        )
    values = np.full(shape, np.nan)
    if expert:
        values[forecasts, places, which] = page.numbers(columns)[:, 0]
        if len(experts) > 1 and len(firsts) * shape[1] >= len(page) > len(experts) * shape[1]:
            _refuse_if_apart(page, expert, values)
    else:
        values[forecasts, places] = page.numbers(columns)
    others = [name for name in page.cells.schema.names if name not in (*columns, level, expert)]
    heads = _with_actuals(page, table, schema, forecasts, firsts)
    wide = _wide(heads, others, experts, values)
    if not level:
        return Pivoted(wide, experts, (), values)
    listed = np.sort(np.unique(forecasts * len(levels) + places, return_index=True)[1])
    listing = Listing(page.rows[listed], forecasts[listed], places[listed])
    return Pivoted(wide, experts, levels, values, level, listing)


def _forecast_columns(table: Tabular, schema: Schema, leaving: Collection[str] = ()) -> list[str]:
    free = [name for name in _unnamed(table, schema) if name not in leaving]
    free = [name for name in free if name not in schema.left_out]
    return [name for name in free if table.kind(name) in ("numbers", "empty")]


def _whole(table: Tabular, schema: Schema, forecasts: list[str]) -> Page:
    """Every row. A long table's other columns of numbers are not read: they are no experts."""
    options = schema.options
    free = set(_unnamed(table, schema))
    spare = free if options.expert else set()
    ignored = set(map(folded, options.ignore))
    others = [
        name for name in table.columns if name not in forecasts and folded(name) not in ignored
    ]
    others = [name for name in others if name not in free or table.kind(name) != "index"]
    others = [name for name in others if name not in spare or table.kind(name) == "dates"]
    measured = set(map(folded, filter(None, (options.target, options.sample_weight))))
    numbers = [it for it in others if folded(it) in measured and table.kind(it) == "numbers"]
    texts = [name for name in others if name not in numbers]
    whole = joined(table.pages(forecasts + numbers, texts), forecasts + numbers, texts)
    if whole is None:
        raise InputError(f"{table.name} has no rows of data")
    return whole


def _keys(table: Tabular, schema: Schema) -> list[str]:
    """The columns that say which forecast a row is part of. Without `--time`, all dates do."""
    options = schema.options
    named = set(map(folded, filter(None, [*options.time, *options.by, options.origin])))
    dates = [it for it in _unnamed(table, schema) if not options.time and table.kind(it) == "dates"]
    return [name for name in table.columns if folded(name) in named] + dates


def _forecast_numbers(page: Page, keys: Sequence[str], slots: Array) -> Array:
    """In order of first appearance. Where keys repeat, a slot's nth row is in the nth forecast."""
    codes = combined_codes([page.coded(name)[1] for name in keys], len(page))
    cells = combined_codes([codes, slots], len(page))
    order, counts = np.argsort(cells, kind="stable"), np.bincount(cells)
    repeats = np.empty(len(page), np.int64)
    repeats[order] = np.arange(len(page)) - np.repeat(np.cumsum(counts) - counts, counts)
    return combined_codes([codes, repeats], len(page))


def _experts_in(page: Page, column: str) -> tuple[list[str], Array]:
    names, codes = page.coded(column)
    if "" in names:
        raise page.refusal(int((codes == names.index("")).argmax()), column, "it names no expert")
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{quoted(column)} names {len(names):,} experts: is it the --expert?")
    return names, codes.astype(np.int64)


def _levels_in(
    page: Page, column: str, schema: Schema, wanted: Sequence[float]
) -> tuple[tuple[float, ...], Array]:
    """And each row's place among them, which is −1 for a level that is not wanted."""
    given = page.numbers([column], "; leave out the rows that are no quantiles")[:, 0]
    given = np.round(given / 100 if np.nanmax(given, initial=0) > 1 else given, 10)
    if (wrong := ~((given > 0) & (given < 1))).any():
        problem = "a level lies between 0 and 1: leave out the rows that are no quantiles"
        raise page.refusal(int(wrong.argmax()), column, problem)
    found, places = np.unique(given, return_inverse=True)
    levels = _chosen(page, found.tolist(), schema, wanted)
    return levels, np.array([levels.index(it) if it in levels else -1 for it in found])[places]


def _chosen(
    table: Tabular | Page, found: list[float], schema: Schema, wanted: Sequence[float]
) -> tuple[float, ...]:
    name = table.file if isinstance(table, Page) else table.name
    if len(found) > MOST_LEVELS:
        raise InputError(f"{name} has {len(found):,} levels, and the limit is {MOST_LEVELS}")
    lacking = [level for level in wanted if level not in found]
    if lacking and (not schema.features.width or len(lacking) == len(wanted)):
        raise InputError(
            f"{name} has no forecasts of the level {lacking[0]}, only of "
            f"{', '.join(map(str, found))}. For bands from point forecasts, name those with --only"
        )
    return tuple(wanted or found)


def _refuse_if_apart(page: Page, column: str, values: Array) -> None:
    if ((~np.isnan(values)).any(axis=1).sum(axis=1) <= 1).all():
        raise InputError(
            f"in {page.file}, no two experts of {quoted(column)} forecast the same thing: name "
            "the columns that say what is forecast with --time, --by and --origin"
        )


def _with_actuals(
    page: Page, table: Tabular, schema: Schema, forecasts: Array, firsts: Array
) -> Page:
    """Each forecast's first row, with the actual that any of its rows gives."""
    heads, typed = page.take(firsts), schema.options.target
    if not typed or folded(typed) not in map(folded, table.columns):
        return heads
    column = table.find(typed, "--target")
    cells = page.cells[column]
    if cells.type == pa.float64():
        given = ~np.isnan(actuals := page.numbers([column])[:, 0])
    else:
        texts, actuals = page.coded(column)
        given = np.array([text not in page.notation.missing for text in texts])[actuals]
    rows, sources = np.flatnonzero(given)[::-1], firsts.copy()
    sources[forecasts[rows]] = rows
    if (differs := given & (actuals != actuals[sources[forecasts]])).any():
        position = int(differs.argmax())
        other = page.rows[sources[forecasts[position]]]
        problem = (
            f"it differs from row {other}, which is part of the same forecast: name the columns "
            "that tell them apart with --time, --by and --origin"
        )
        raise page.refusal(position, column, problem)
    place = heads.cells.schema.get_field_index(column)
    return attrs.evolve(heads, cells=heads.cells.set_column(place, column, cells.take(sources)))


def _wide(page: Page, others: list[str], experts: list[str], values: Array) -> MemoryTable:
    """An expert that lacks the middle level is shown by the mean of those that it has."""
    middle, counts = values[:, values.shape[1] // 2], (~np.isnan(values)).sum(axis=1)
    means = np.nansum(values, axis=1) / np.where(counts, counts, np.nan)
    columns = [page.cells[name] for name in others]
    columns += map(pa.array, np.where(np.isnan(middle), means, middle).T)
    table = MemoryTable(page.file, others + experts, columns, page.rows, page.notation)
    table.page_cells = sys.maxsize  # The outputs list its rows in the input's order.
    return table
