"""LIBSVM: a line is `label index:value index:value ...`. Index k is always feature k."""

import re
from collections.abc import Iterator

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from olframe.errors import InputError
from olframe.files.numbers import MISSING, NUMBER
from olframe.files.source import Source, last_line_end, parse_ahead
from olframe.files.table import Batch, quoted

LABEL = "label"
_COMMENT = re.compile(rb"#[^\n]*")
_QUERY = re.compile(rb"[ \t]qid:\S*")


@attrs.frozen
class SparseBatch:
    """Lines as compressed sparse rows, with their indices in rising order."""

    labels: Batch  # one column, LABEL
    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray


class _LineError(Exception):
    """What is wrong with a line, which is numbered from the start of its chunk."""


def looks_like_libsvm(head: bytes) -> bool:
    lines = _COMMENT.sub(b"", head[: 1 << 16]).strip().splitlines()[:50]
    starts = [_QUERY.sub(b"", b" " + line).split()[:2] for line in lines]
    is_pair = re.compile(rb"\d+:[^\s:,;]*").fullmatch
    if not starts or not starts[0]:
        return False
    first, *rest = starts[0]
    if is_pair(first) or (rest and is_pair(rest[0]) and not re.search(rb"[,;]", first)):
        return True
    # A label alone, as opposed to a title above a table.
    alone = not rest and re.match(NUMBER, first.decode("latin-1"))
    return bool(alone and any(len(start) == 2 and is_pair(start[1]) for start in starts))


class LibsvmFile:
    def __init__(self, source: Source) -> None:
        self.name, self.source = source.name, source

    def batches(self) -> Iterator[SparseBatch]:
        before = 0
        try:
            for batch, lines in parse_ahead(self._parse, self.source.chunks(last_line_end)):
                batch.labels.rows[:] += before
                before += lines
                if len(batch.labels):
                    yield batch
        except _LineError as error:
            line, problem = error.args
            raise InputError(f"{self.name}, line {before + line}: {problem}") from None

    def _parse(self, chunk: bytes) -> tuple[SparseBatch, int]:
        chunk = _without_remarks(chunk)
        lines = pc.split_pattern(pa.array([chunk], pa.large_binary()), b"\n").flatten()
        try:
            labels, pairs = _split_labels(lines.cast(pa.string()))
            indices, data, indptr = _read_pairs(pairs)
        except (pa.ArrowInvalid, ValueError):
            raise _first_fault(chunk) from None
        used = np.flatnonzero((np.diff(indptr) > 0) | (pc.binary_length(labels).to_numpy() > 0))
        indptr = np.append(indptr[used], len(data))
        if np.isinf(data).any():
            raise _first_fault(chunk)
        falls = np.flatnonzero(indices[1:] <= indices[:-1]) + 1
        if not np.isin(falls, indptr).all():
            row_of = np.repeat(np.arange(len(used)), np.diff(indptr))
            order = np.lexsort((indices, row_of))
            indices, data = indices[order], data[order]
            if ((np.diff(indices) == 0) & (np.diff(row_of) == 0)).any():
                raise _first_fault(chunk)
        cells = pa.record_batch([labels.take(used)], [LABEL])
        batch = Batch(self.name, used + 1, cells, unit="line")
        return SparseBatch(batch, data, indices, indptr), len(lines) - 1


def _without_remarks(chunk: bytes) -> bytes:
    if b"\r" in chunk:
        chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"#" in chunk:
        chunk = _COMMENT.sub(b"", chunk)
    if b"q" in chunk:
        chunk = _QUERY.sub(b"", chunk)
    return chunk.replace(b"\t", b" ") if b"\t" in chunk else chunk


def _split_labels(lines: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each line's label, which is "" if it has none, and the rest of the line."""
    lines = pc.ascii_ltrim_whitespace(lines)
    parts = pc.split_pattern(pc.binary_join_element_wise(lines, "", " "), " ", max_splits=1)
    labels, pairs = pc.list_element(parts, 0), pc.list_element(parts, 1)
    unlabelled = pc.match_substring(labels, ":")
    if unlabelled.true_count:
        return pc.if_else(unlabelled, "", labels), pc.if_else(unlabelled, lines, pairs)
    return labels, pairs


def _read_pairs(pairs: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Put each pair on a line of its own, where Arrow's CSV reader is at its fastest."""
    marked = pc.binary_join_element_wise("-1:0", pairs, "", " ")
    size = pc.sum(pc.binary_length(marked)).as_py()
    text = marked.buffers()[2][:size].to_pybytes().replace(b" ", b"\n")
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=["i", "x"], use_threads=False, block_size=size + 1),
        pyarrow.csv.ParseOptions(delimiter=":", quote_char=False),
        pyarrow.csv.ConvertOptions(
            column_types={"i": pa.int64(), "x": pa.float64()}, null_values=MISSING
        ),
    )
    indices, data = table["i"].to_numpy(), table["x"].to_numpy()
    is_pair = indices >= 0
    marks = np.flatnonzero(~is_pair)
    if len(marks) != len(pairs):
        raise ValueError("an index is negative or missing")
    indptr = np.append(marks - np.arange(len(marks)), len(indices) - len(marks))
    return indices[is_pair], data[is_pair], indptr


def _first_fault(chunk: bytes) -> _LineError:
    for number, line in enumerate(chunk.split(b"\n"), 1):
        text = line.decode(errors="replace")
        if text.encode() != line:
            return _LineError(number, "the text is not UTF-8")
        words, seen = [word for word in text.split(" ") if word], set()
        for word in words if words and ":" in words[0] else words[1:]:
            index, colon, value = word.partition(":")
            if not (colon and re.fullmatch(r"[0-9]{1,18}", index)):
                return _LineError(number, f"{quoted(word)} is not of the form index:value")
            if value not in MISSING and not re.match(NUMBER, value, re.ASCII):
                return _LineError(number, f"feature {index} is {quoted(value)}, which is no number")
            if value not in MISSING and np.isinf(float(value)):
                return _LineError(number, f"feature {index} is infinite")
            if int(index) in seen:
                return _LineError(number, f"index {index} is there twice")
            seen.add(int(index))
    return _LineError(1, "the lines from here on are not in the LIBSVM format")
