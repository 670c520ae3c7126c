"""Data frames of any library that narwhals knows, on the way in and on the way out."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from olframe.data.cells import folded
from olframe.data.kinds import DATE_NAMES
from olframe.data.numbers import Notation
from olframe.data.page import MIXED, Page, typed_cells
from olframe.data.table import MemoryTable
from olframe.errors import InputError

FRAME = "the frame"


class Frame:
    """A caller's frame, and columns that were given beside it."""

    def __init__(self, native: Any, beside: Mapping[str, Any] | None = None) -> None:
        native = pa.table(native) if isinstance(native, pa.RecordBatch) else native
        try:
            frame = nw.from_native(native)
        except nw.exceptions.DuplicateError:
            raise InputError("two columns of the frame have the same name") from None
        except TypeError:
            raise InputError(
                f"a table is a path or a data frame, and not {type(native).__name__}"
            ) from None
        self.frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        self.beside, self.names = dict(beside or {}), list(map(str, self.frame.columns))

    def table(self, expected: Collection[str], notation: Notation) -> MemoryTable:
        """A pandas index counts as a column if an option names it, or if it holds dates."""
        return self._table(self.frame.columns, expected, notation)

    def _table(
        self, names: Sequence[Any], expected: Collection[str], notation: Notation
    ) -> MemoryTable:
        header = list(map(str, names))
        columns = [_arrow(self.frame.get_column(name)) for name in names]
        index, wanted = nw.maybe_get_index(self.frame), set(map(folded, expected))
        for level, name in enumerate(getattr(index, "names", ())):
            values = index.get_level_values(level)  # type: ignore[union-attr]
            name = f"index {level + 1}" if name is None else str(name)
            if name not in self.names and (folded(name) in wanted or values.dtype.kind == "M"):
                header.append(name)
                columns.append(_arrow(nw.from_native(values.to_series(), series_only=True)))
        for name, values in self.beside.items():
            values = np.asarray(values)
            values = values[:, 0] if values.shape[1:] == (1,) else values
            if values.shape != (len(self.frame),):
                count = len(self.frame)
                raise InputError(
                    f"{count:,} rows need as many {name}, not the shape {values.shape}"
                )
            header.append(name)
            columns.append(typed_cells(values) if values.dtype == object else pa.array(values))
        return MemoryTable(FRAME, header, columns, np.arange(len(self.frame)), notation)

    def possible_dates(self) -> MemoryTable:
        """The columns that may hold dates. In a frame of numbers there is nothing to convert."""
        names = [
            name
            for name, kind in self.frame.schema.items()
            if not (kind.is_numeric() or kind.is_nested()) or folded(str(name)) in DATE_NAMES
        ]
        return self._table(names, (), Notation())

    def by_row(
        self, columns: Mapping[str, Any], keys: Sequence[str], repeats: int, rows: Any = None
    ) -> Any:
        """A frame like these `rows`, each `repeats` times, with their index and `keys`."""
        frame = self.frame if rows is None else self.frame[rows]
        if repeats > 1:
            frame = frame[np.repeat(np.arange(len(frame)), repeats)]
        own = {folded(str(name)): name for name in frame.columns}
        kept = [own[folded(key)] for key in keys if folded(key) in own]
        series = [
            nw.new_series(name, it, backend=frame.implementation) for name, it in columns.items()
        ]
        return frame.with_columns(*series)[[*kept, *columns]].to_native()

    def like(self, table: pa.Table, keys: Sequence[str]) -> Any:
        """An Arrow table as a frame of the same library, whose `keys` of text get their types."""
        if keys:
            own = self.table(keys, Notation())
            table = _with_typed_keys(table, {key: own.find(key, "--by") for key in keys}, own.whole)
        return nw.from_arrow(table, backend=self.frame.implementation).to_native()


def _arrow(series: Any) -> pa.Array:
    if series.dtype != nw.Object:
        try:
            cells = series.to_arrow()
            cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
            if cells.type in (pa.large_string(), pa.string_view()):
                return cells.cast(pa.string())
            if not isinstance(cells.type, pa.BaseExtensionType):  # Such as pandas' periods.
                return cells
        except (pa.ArrowException, OverflowError):
            pass  # pandas calls a column text if its first cells are.
    return typed_cells(series.to_list())


def _with_typed_keys(table: pa.Table, columns: Mapping[str, str], own: Page) -> pa.Table:
    """A state may hold a series that the frame does not, whose name then stays text."""
    for key, column in columns.items():
        rows, typed = pc.index_in(table[key], own.text(column)), own.column(column)
        if not rows.null_count and typed.type != MIXED:
            table = table.set_column(table.column_names.index(key), key, typed.take(rows))
    return table
