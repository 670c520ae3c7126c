"""What every reader of a table gives: named columns, in pages."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import attrs
import numpy as np
import pyarrow as pa

from olframe.data.cells import folded, quoted, tidy
from olframe.data.kinds import DATE_NAMES, INDEX_NAMES, WRITTEN_INDEX, Kind, kind_of_texts
from olframe.data.numbers import Notation, spelling
from olframe.data.page import Page, is_typed_number
from olframe.errors import InputError

MAX_COLUMNS = 100_000
SAMPLE_ROWS = 1000
PAGE_CELLS = 2**19


class Tabular:
    """Named columns, to be read once. `sample` holds their first rows."""

    def __init__(self, name: str, header: Sequence[str], notation: Notation) -> None:
        if len(header) > MAX_COLUMNS:
            raise InputError(
                f"{name} has {len(header):,} columns and the limit is {MAX_COLUMNS:,}: "
                "write wide data as LIBSVM"
            )
        names = list(map(tidy, header))
        self.name, self.notation = name, notation
        self.columns = [text or f"column {place}" for place, text in enumerate(names, 1)]
        self.nameless = {made for made, text in zip(self.columns, names, strict=True) if not text}
        self.sample: Page
        self.skipped: list[str] = []
        """A note on each line after the last row, once the pages have been read."""
        for column, count in Counter(self.columns).most_common(1):
            if count > 1:
                raise InputError(f"{name} has {count} columns named {quoted(column)}: rename them")

    def pages(self, numbers: Collection[str], texts: Collection[str]) -> Iterator[Page]:
        """Every row, with at least the named columns."""
        raise NotImplementedError

    def respell(self, known: Collection[str]) -> None:
        """Give a column the spelling by which it is known, if only the letter case differs."""
        present = set(self.columns)
        if all(name in known for name in present):
            return
        absent = {folded(name): name for name in known if name not in present}
        self.columns = [
            name if name in known else absent.pop(folded(name), name) for name in self.columns
        ]
        cells = self.sample.cells.rename_columns(self.columns)
        self.sample = attrs.evolve(self.sample, cells=cells)

    def find(self, typed: str, role: str) -> str:
        """The column that a user means, in whatever letter case it was typed."""
        matches = [column for column in self.columns if folded(column) == folded(typed)]
        if typed in matches or len(matches) == 1:
            return typed if typed in matches else matches[0]
        near = matches or difflib.get_close_matches(typed, self.columns, 1)
        if near:
            hint = f"Did you mean {' or '.join(map(quoted, near))}?"
        else:
            more = ", ..." if len(self.columns) > 12 else ""
            hint = f"It has {', '.join(map(quoted, self.columns[:12]))}{more}"
        if not near and (folded(typed).startswith("column ") or any(map(spelling, self.columns))):
            hint += ". If that is a row of data, give --no-header"
        raise InputError(f"{self.name} has no column {quoted(typed)} for {role}. {hint}")

    def kind(self, name: str) -> Kind:
        if self._is_index(name):
            return "index"
        cells = self.sample.column(name)
        if pa.types.is_temporal(cells.type):
            return "dates"
        if not is_typed_number(cells.type):
            cells = self.sample.plain_numbers(text := self.sample.raw_text(name))
            if cells is None:
                counts = Counter(map(tidy, text.to_pylist()))
                missing = self.notation.missing
                return kind_of_texts(name, {it: n for it, n in counts.items() if it not in missing})
        if not cells.is_null(nan_is_null=True).false_count:
            return "empty"
        return "dates" if folded(name) in DATE_NAMES else "numbers"

    def _is_index(self, name: str) -> bool:
        """Row numbers or names that pandas or R wrote beside the data."""
        if WRITTEN_INDEX.fullmatch(name) or (name in self.nameless and name == self.columns[0]):
            return True
        if name != self.columns[0] or name == "x" or folded(name) not in INDEX_NAMES:
            return False
        cells = self.sample.text(name).to_pylist()
        counts = ([str(row + base) for row in range(len(cells))] for base in (0, 1))
        return len(cells) > 2 and cells in counts


class MemoryTable(Tabular):
    """Typed columns that are held whole, and can be read again."""

    page_cells = PAGE_CELLS

    def __init__(
        self,
        name: str,
        header: Sequence[str],
        columns: Sequence[pa.Array],
        rows: np.ndarray,
        notation: Notation,
    ) -> None:
        super().__init__(name, header, notation)
        self.whole = Page(name, rows, pa.record_batch(list(columns), self.columns), notation)
        self.sample = self._rows(0, SAMPLE_ROWS)

    def pages(self, numbers: Collection[str], texts: Collection[str]) -> Iterator[Page]:
        size = max(self.page_cells // max(len(self.columns), 1), SAMPLE_ROWS)
        for start in range(0, len(self.whole), size):
            yield self._rows(start, start + size)

    def _rows(self, start: int, stop: int) -> Page:
        cells = self.whole.cells[start:stop].rename_columns(self.columns)
        return attrs.evolve(self.whole, rows=self.whole.rows[start:stop], cells=cells)
