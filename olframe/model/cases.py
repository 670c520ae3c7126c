"""Python's rows, as the cases that a group forecasts."""

from typing import TYPE_CHECKING, Any

import numpy as np

from olframe.data.cells import quoted
from olframe.data.matrices import is_table
from olframe.data.records import is_record
from olframe.data.series import Series
from olframe.errors import InputError
from olframe.model.forecaster import Cases, Forecaster
from olframe.model.rows import encode_rows
from olframe.protocol.batch import Batch

if TYPE_CHECKING:
    from olframe.data.pivot import Listing

# The readers of tables are imported where they are used: they bring pyarrow, which is slow to load.


def one_row(x: Any) -> Any:
    """A dictionary as a table. An array is a row as it is."""
    if not is_record(x):
        return np.atleast_2d(x)
    import pyarrow as pa

    from olframe.data.page import typed_cells

    return pa.table({str(key): typed_cells([cell]) for key, cell in dict(x).items()})


def cases_of(X: Any, group: Forecaster, x: Any = None) -> tuple[Cases, "Listing | None"]:
    """Rows without labels, and where a table of levels has them. `x` is `X`, if it is encoded."""
    from olframe.data.frames import Frame
    from olframe.data.inputs import Input
    from olframe.data.order import series_of
    from olframe.data.reader import Reader

    schema, by = group.schema, group.schema.options.by
    is_pivoted = bool(schema.options.expert or group.settings.given_quantiles)
    if not is_table(X) and (by or is_pivoted):
        naming = f", and name their series under {quoted(by[0])}" if by else ""
        raise InputError(f"rows must be a frame{naming}")
    if is_pivoted:
        reader = Reader(Input(Frame(X), schema.options), schema, None, settings=group.settings)
        (rows,) = reader
        return Cases(rows.series, rows.batch, rows.by_level), reader.listing
    x = encode_rows(X, schema, False) if x is None else x
    series = Series.one(x.shape[0])
    if by and x.shape[0]:
        table = Frame(X).table(by, schema.notation(learning=False))
        series = series_of(table.whole, [table.find(column, "--by") for column in by])
    return Cases(series, Batch(x, np.full(x.shape[0], np.nan))), None
