"""Long tables and tables of quantiles, as a row for each forecast and a column for each expert."""

import copy
import sys
from collections.abc import Collection, Sequence

import attrs
import numpy as np
import pyarrow as pa

from olframe.data.bounds import quantiles_among
from olframe.data.cells import folded, quoted
from olframe.data.misreadings import refuse_levels
from olframe.data.order import combined_codes, joined
from olframe.data.page import Page
from olframe.data.schema import Schema
from olframe.data.table import MAX_COLUMNS, MemoryTable, Tabular
from olframe.data.times import TimeReader
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.options import flag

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
    unused_levels: Sequence[float] = ()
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
    free = _unnamed(table, schema, only=False)
    bounds = quantiles_among(free, schema.features.numbers)
    if options.level or options.expert:
        _refuse_bounds(table.name, bounds)
        return _from_rows(table, schema, levels)
    kept = set(map(folded, options.only))
    bounds = {name: it for name, it in bounds.items() if not kept or folded(it[0]) in kept}
    return _from_bounds(table, schema, bounds, levels) if bounds else None


def _unnamed(table: Tabular, schema: Schema, only: bool = True) -> list[str]:
    """With `only`, without those that `--only` leaves out."""
    options = schema.options
    named = [name for names in options.roles.values() for name in names]
    named += filter(None, [*options.ignore, options.level, options.expert, options.value])
    kept = set(map(folded, options.only if only and not options.expert else ()))
    taken = set(map(folded, named))
    free = [name for name in table.columns if folded(name) not in taken]
    return [name for name in free if not kept or folded(name) in kept]


def _refuse_bounds(file: str, names: Collection[str]) -> None:
    if name := next(iter(names), None):
        raise InputError(
            f"in {file}, {quoted(name)} names a quantile. A long table gives its quantiles in rows,"
            " with their levels in a column for --level; or else --ignore it"
        )


def _from_bounds(
    table: Tabular, schema: Schema, bounds: dict[str, tuple[str, float]], wanted: Sequence[float]
) -> Pivoted:
    """An expert's own column is taken for its median."""
    points = _forecast_columns(table, schema, leaving=bounds)
    columns = {name: (name, 0.5) for name in points} | bounds  # A column of medians comes later.
    page = _whole(table, schema, list(columns))
    experts = list(dict.fromkeys(expert for expert, _ in columns.values()))
    found = sorted({level for _, level in columns.values()})
    levels = _chosen(table.name, found, schema, wanted)
    values = np.full((len(page), len(levels), len(experts)), np.nan)
    for (expert, level), cells in zip(columns.values(), page.numbers(list(columns)).T, strict=True):
        if level in levels:
            values[:, levels.index(level), experts.index(expert)] = cells
    others = [name for name in page.cells.schema.names if name not in columns]
    unused = [level for level in found if level not in levels]
    return Pivoted(_wide(page, others, experts, values), experts, levels, values, unused)


def _from_rows(table: Tabular, schema: Schema, wanted: Sequence[float]) -> Pivoted:
    options, ignored = schema.options, set(schema.options.ignore)
    level, expert, value = (
        (typed := getattr(options, it)) and table.find(typed, flag(it))
        for it in ("level", "expert", "value")
    )
    refuse_levels(table.sample, () if level else _unnamed(table, schema))
    columns = [value] if value else _forecast_columns(table, schema)
    page = _whole(table, schema, columns)
    experts, which = _experts_in(page, expert) if expert else (columns, np.zeros(len(page), int))
    _refuse_bounds(table.name, quantiles_among(experts, schema.features.numbers).keys() - ignored)
    found, places = _levels_in(page, level) if level else ([], 0 * which)
    levels = _chosen(table.name, found, schema, wanted) if level else ()
    if level:
        places = np.array([levels.index(it) if it in levels else -1 for it in found])[places]
    kept = np.flatnonzero(places >= 0)
    page, which, places = page.take(kept), which[kept], places[kept]
    forecasts = _forecast_numbers(page, _keys(page, table, schema), places * len(experts) + which)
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
    return Pivoted(
        wide, experts, levels, values, [it for it in found if it not in levels], level, listing
    )


def _forecast_columns(table: Tabular, schema: Schema, leaving: Collection[str] = ()) -> list[str]:
    free = [name for name in _unnamed(table, schema) if name not in leaving]
    free = [name for name in free if name not in schema.left_out]
    return [name for name in free if table.kind(name) in ("numbers", "empty")]


def _whole(table: Tabular, schema: Schema, forecasts: list[str]) -> Page:
    """Every row. A long table's other columns of numbers are not read: they are no experts."""
    options = schema.options
    free = set(_unnamed(table, schema, only=False))
    ignored = set(map(folded, options.ignore))
    others = [
        name for name in table.columns if name not in forecasts and folded(name) not in ignored
    ]
    unused = {name for name in free if options.expert or table.kind(name) in ("numbers", "index")}
    others = [name for name in others if name not in unused or table.kind(name) == "dates"]
    measured = set(map(folded, filter(None, (options.target, options.sample_weight))))
    numbers = [it for it in others if folded(it) in measured and table.kind(it) == "numbers"]
    texts = [name for name in others if name not in numbers]
    whole = joined(table.pages(forecasts + numbers, texts), forecasts + numbers, texts)
    if whole is None:
        raise InputError(f"{table.name} has no rows of data")
    return whole


def _keys(page: Page, table: Tabular, schema: Schema) -> list[Array]:
    """Codes for each thing that says which forecast a row is part of. A time has many spellings."""
    options, present = schema.options, set(map(folded, table.columns))
    keys = [page.coded(table.find(it, "--by"))[1] for it in options.by if folded(it) in present]
    for typed in options.time, [options.origin or ""]:
        if columns := [table.find(it, "--time") for it in typed if folded(it) in present]:
            times = TimeReader(columns, copy.copy(schema.times)).read(page, {})
            keys.append(np.unique(times, return_inverse=True)[1])
    return keys


def _forecast_numbers(page: Page, keys: Sequence[Array], slots: Array) -> Array:
    """In order of first appearance. Where keys repeat, a slot's nth row is in the nth forecast."""
    codes = combined_codes(keys, len(page))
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
    numbers, spellings = dict[str, int](), dict[str, str]()
    for name in names:
        numbers.setdefault(spellings.setdefault(folded(name), name), len(numbers))
    return list(numbers), np.array([numbers[spellings[folded(name)]] for name in names])[codes]


def _levels_in(page: Page, column: str) -> tuple[list[float], Array]:
    """And each row's place among them."""
    cure = "write it like 0.05, and leave out the rows that are no quantiles"
    given = page.numbers([column], f"; {cure}")[:, 0]
    given = np.round(given / 100 if np.nanmin(given, initial=np.inf) >= 1 else given, 10)
    if (wrong := ~((given > 0) & (given < 1))).any():
        raise page.refusal(int(wrong.argmax()), column, f"a level lies between 0 and 1: {cure}")
    found, places = np.unique(given, return_inverse=True)
    return found.tolist(), places


def _chosen(
    name: str, found: list[float], schema: Schema, wanted: Sequence[float]
) -> tuple[float, ...]:
    if len(found) > MOST_LEVELS:
        raise InputError(f"{name} has {len(found):,} levels, and the limit is {MOST_LEVELS}")
    lacking = [level for level in wanted if level not in found]
    if lacking and (not schema.features.width or len(lacking) == len(wanted)):
        raise InputError(
            f"{name} has no forecasts of the level {lacking[0]}, only of "
            f"{', '.join(map(str, found))}. For bands from point forecasts, --ignore the others"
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
