"""Arrays and sparse matrices, whose columns are known by their positions."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from olframe.data.cells import is_missing, is_real
from olframe.data.schema import Schema
from olframe.engine import pacing
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch, SparseMatrix

CONVERTED_AT_ONCE = 2**19
"""Rows of another type or order are converted this many numbers at a time."""


def is_table(data: Any) -> bool:
    """Whether it is a data frame of some library."""
    return hasattr(type(data), "columns") or (
        hasattr(type(data), "__arrow_c_stream__") and hasattr(data, "schema")
    )


def numeric(values: Any, what: str) -> Array:
    """An array of real numbers, not copied if it is one already. A missing value becomes NaN."""
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), math.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the {what} differ in length") from None
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind != "O":
        raise InputError(f"{what} must hold real numbers, not {array.dtype.name}")
    return np.reshape([_number(value, what) for value in array.flat], array.shape)


def _number(value: Any, what: str) -> float:
    if is_missing(value):
        return math.nan
    if not is_real(value):
        raise InputError(f"{what}: {value!r} is not a real number")
    return float(value)


def encode_matrix(data: Any, schema: Schema, learning: bool) -> Any:
    """An array or a CSR matrix of the model's coordinates."""
    features, is_sparse = schema.features, hasattr(data, "tocsr")
    x: Any = data.tocsr() if is_sparse else numeric(data, "rows")
    if len(x.shape) != 2:
        raise InputError(f"rows must form a matrix, not an array of shape {x.shape}")
    if is_sparse and not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    is_named = bool(features.numbers or features.categories)
    if learning and not is_named:
        schema.derivation.require_nameless()
    if is_sparse and features.hash_bits and not is_named:
        x = hashed(
            SparseMatrix(x.data, x.indices, x.indptr, x.shape), features.hash_bits
        ).to_scipy()
    if (is_named or not is_sparse) and features.width not in (0, x.shape[1]):
        raise InputError(f"the model has {features.width} columns, and these rows {x.shape[1]}")
    if learning:
        features.width = max(features.width, x.shape[1])
    return x.toarray() if is_sparse and schema.experts else x


def batches_of(x: Any, *columns: Array | None) -> Iterator[Batch]:
    """A matrix and the other fields of a `Batch`, in pieces that are cheap to convert and play."""
    is_ready = hasattr(x, "indptr") or (x.dtype == float and x.flags.c_contiguous)
    count, width = x.shape
    step = max(count if is_ready else CONVERTED_AT_ONCE // max(width, 1), 1)
    for start in range(0, count, step):
        cut = [
            it if it is None or step >= count else it[start : start + step] for it in (x, *columns)
        ]
        yield from pacing.limited([Batch(*cut)], None)


def hashed(rows: SparseMatrix, bits: int) -> SparseMatrix:
    """With each index taken modulo 2^bits."""
    (count, _), width = rows.shape, 1 << bits
    buckets, row_of = rows.indices % width, np.repeat(np.arange(count), np.diff(rows.indptr))
    order = np.argsort(row_of * width + buckets, kind="stable")
    return merged(SparseMatrix(rows.data[order], buckets[order], rows.indptr, (count, width)))


def merged(rows: SparseMatrix) -> SparseMatrix:
    """Add up the neighbours in a row that were hashed to one coordinate. A gap alone stays one."""
    is_first = np.ones(len(rows.indices) + 1, bool)
    is_first[1:-1] = rows.indices[1:] != rows.indices[:-1]
    is_first[rows.indptr] = True
    if is_first.all():
        return rows
    firsts, gaps = np.flatnonzero(is_first[:-1]), np.isnan(rows.data)
    data = np.add.reduceat(np.where(gaps, 0.0, rows.data), firsts)
    data[np.logical_and.reduceat(gaps, firsts)] = np.nan
    pointers = np.searchsorted(firsts, rows.indptr)
    return SparseMatrix(data, rows.indices[firsts], pointers, rows.shape)
