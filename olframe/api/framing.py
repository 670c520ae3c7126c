"""A run's tables, as frames of the caller's library, or else of Arrow."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import pyarrow as pa

from olframe.comparators.verdict import Part
from olframe.data.frames import Frame
from olframe.jobs.outputs import coefficients_output, write_coefficients
from olframe.model.forecaster import Forecaster


def by_row(
    source: Frame | None, table: pa.Table, keys: Sequence[str], repeats: int, rows: Any = None
) -> Any:
    if source is None:
        return table
    values = {  # Classes have gaps that only a list can hold.
        name: column.to_numpy() if pa.types.is_floating(column.type) else column.to_pylist()
        for name, column in zip(table.column_names, table.columns, strict=True)
        if name not in keys
    }
    return source.by_row(values, keys, repeats, rows)


def coefficients(source: Frame | None, group: Forecaster, by: Sequence[str]) -> Any:
    output = coefficients_output(ExitStack(), group, by, None, kept=True)
    write_coefficients(output, group)
    return source.like(output.table(), by) if source else output.table()


def scores(source: Frame | None, figures: Mapping[str, Mapping[str, float]]) -> Any:
    """A row for the learner and for each rival."""
    names = dict.fromkeys(name for own in figures.values() for name in own)
    columns = {name: [own.get(name) for own in figures.values()] for name in names}
    table = pa.table({"forecaster": list(figures)} | columns)
    return source.like(table, ()) if source else table


def parts(source: Frame | None, kind: str, worst_first: Sequence[Part]) -> Any:
    """A verdict's breakdown by series or by horizon."""
    names, *columns = zip(*worst_first, strict=True)
    keys = list(map(int, names)) if kind == "horizon" else names
    table = pa.table([keys, *columns], [kind, *Part._fields[1:]])
    return source.like(table, ()) if source else table
