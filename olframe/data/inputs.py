"""A user's path, pipe or frame, opened with the reader that its content calls for."""

import itertools
import re
import shutil
import sys
import tempfile
from collections.abc import Collection
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from olframe.data.delimited import DelimitedTable
from olframe.data.layout import find_layout
from olframe.data.libsvm import LibsvmFile, looks_like_libsvm
from olframe.data.numbers import Notation
from olframe.data.quotes import last_record_end
from olframe.data.source import Source
from olframe.data.table import MemoryTable, Tabular
from olframe.errors import InputError
from olframe.options import TableOptions, flag

WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
LIBSVM_NAME = re.compile(r"\.(libsvm|svm|svmlight)(\.\w+)?$", re.IGNORECASE)
VOWPAL_LINE = re.compile(rb"\s*[+-]?[\d.]+( [\d.]+)*( '?[^\s|]*)?\|[^\s|,;]* +[^\s|]*[A-Za-z:]")


class Input(ExitStack):
    """What it opens is closed when its block ends."""

    def __init__(
        self,
        data: Any,
        options: TableOptions,
        typed: Collection[str] = (),
        keeps_empty_rows: bool = False,
    ) -> None:
        """`data` is a path or a `Frame`. `typed` names the options that a state did not supply."""
        super().__init__()
        self.data, self.options, self.typed = data, options, typed
        self.keeps_empty_rows = keeps_empty_rows
        self._copy: Path | None = None
        self._held: MemoryTable | None = None

    @property
    def is_pipe(self) -> bool:
        return isinstance(self.data, Path) and (str(self.data) == "-" or self.data.is_fifo())

    @property
    def is_rereadable(self) -> bool:
        return not self.is_pipe or self._copy is not None

    def again(self) -> "Input":
        """The same data for another reader. It is closed with this one."""
        other = Input(self.data, self.options, self.typed, self.keeps_empty_rows)
        other._copy = self._copy
        return self.enter_context(other)

    def make_rereadable(self) -> None:
        """Keep a copy of a pipe. Call it before `open`."""
        if self.is_rereadable:
            return
        folder = self.enter_context(tempfile.TemporaryDirectory())
        self._copy = Path(folder, "input")
        try:
            piped = str(self.data) == "-"
            pipe = sys.stdin.buffer if piped else self.enter_context(self.data.open("rb"))
            with self._copy.open("wb") as sink:
                shutil.copyfileobj(pipe, sink)
        except OSError as error:
            raise InputError(f"cannot keep a copy of the input in {folder}: {error}") from error

    def open(self, expected: Collection[str], notation: Notation) -> Tabular | LibsvmFile:
        """From the start. A header is known by an `expected` name."""
        if self._held is not None:
            return self._held
        if isinstance(self.data, Path):
            source = self.enter_context(closing(Source(self.data, self._copy)))
            table = self._reader(source, expected, notation)
        else:
            self._refuse("it", "a frame", "encoding", "sheet", "no_header")
            table = self.data.table(expected, notation)
        if isinstance(table, MemoryTable):
            self._held = table
        return table

    def _reader(
        self, source: Source, expected: Collection[str], notation: Notation
    ) -> Tabular | LibsvmFile:
        name, options = source.name, self.options
        if source.head.startswith(WORKBOOK_MAGIC):
            from olframe.data.workbook import read_workbook

            self._refuse(name, "a workbook", "encoding")
            return read_workbook(source, expected, options, notation)
        if source.head.startswith(b"PAR1\x15"):
            from olframe.data.parquet import ParquetTable

            self._refuse(name, "Parquet", "encoding", "sheet", "no_header")
            return ParquetTable(source, notation)
        self._refuse(name, "text", "sheet")
        source.decode(options.encoding, surely="encoding" in self.typed)
        if b"\0" in source.head[:16]:
            raise InputError(
                f"{name} is not CSV, Parquet, xlsx or LIBSVM. If it is UTF-16 text, "
                "give --encoding utf-16-le"
            )
        if VOWPAL_LINE.match(source.head[:1000]):
            raise InputError(f"{name} is in Vowpal Wabbit's format: write it as LIBSVM or as CSV")
        if LIBSVM_NAME.search(name) or looks_like_libsvm(source.head):
            self._refuse(name, "LIBSVM", "decimal", "no_header")
            return LibsvmFile(source, options.missing)
        chunks = source.chunks(last_record_end)
        layout = find_layout(name, first := next(chunks), expected, options.no_header)
        chunks = itertools.chain([first], chunks)
        return DelimitedTable(name, chunks, layout, notation, self.keeps_empty_rows)

    def _refuse(self, name: str, kind: str, *options: str) -> None:
        for option in options:
            if option in self.typed:
                raise InputError(f"{name} is {kind}, so {flag(option)} does not apply")
