"""What a table of forecasts says of its own layout, before its columns are given their roles."""

import attrs

from olframe.data.cells import folded, quoted
from olframe.data.misreadings import holds_horizons, holds_levels
from olframe.data.schema import Schema
from olframe.data.table import Tabular
from olframe.errors import InputError
from olframe.options import ModelOptions, TableOptions
from olframe.registry.specs import describe


def settle_layout(table: Tabular, schema: Schema, settings: ModelOptions) -> None:
    """Tell the schema, which remembers it."""
    if not schema.columns:
        options = _with_level(table, schema.options, settings)
        schema.options = _with_time(table, options) if options.level or options.expert else options
    if schema.options.origin:
        horizons = (it for it in table.columns if holds_horizons(table.sample, it))
        schema.left_out |= dict.fromkeys(horizons, "name")


def _with_level(table: Tabular, options: TableOptions, settings: ModelOptions) -> TableOptions:
    """A series for each level, all under one pinball loss, can only mean the levels."""
    if options.level or settings.quantiles or describe(settings.loss or "square") != "pinball":
        return options
    for name in options.by:
        if holds_levels(table.sample, table.find(name, "--by")):
            return attrs.evolve(
                options, by=tuple(it for it in options.by if it != name), level=name
            )
    return options


def _with_time(table: Tabular, options: TableOptions) -> TableOptions:
    """Where a forecast has several rows, the order of the rows is not that of the forecasts."""
    named = set(map(folded, [*options.ignore, *options.by]))
    free = [] if options.time else [it for it in table.columns if folded(it) not in named]
    dates = [name for name in free if table.kind(name) == "dates"]
    if len(dates) > 1:
        raise InputError(
            f"{table.name} has the dates {' and '.join(map(quoted, dates))}: name those that are "
            "forecast with --time, and those on which the forecasts were made with --origin"
        )
    return attrs.evolve(options, time=tuple(dates)) if dates else options
