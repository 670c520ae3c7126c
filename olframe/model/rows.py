"""Python's rows, through a schema."""

from typing import Any

import numpy as np

from olframe.data.matrices import encode_matrix, is_table, numeric
from olframe.data.schema import Schema
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch, concatenate


def encode_rows(X: Any, schema: Schema, learning: bool) -> Any:
    """A frame, an array or a sparse matrix as a matrix of the model's coordinates."""
    if not is_table(X):
        return encode_matrix(X, schema, learning)
    # These bring pyarrow, which is slow to import.
    from olframe.data.encoding import encode_page
    from olframe.data.frames import Frame
    from olframe.data.roles import assign_roles

    table = Frame(X).table(schema.features.numbers, schema.notation(learning))
    roles = assign_roles(table, schema, learning)
    parts = [Batch(encode_page(it, roles, schema, learning)) for it in table.pages((), ())]
    if not parts:
        return np.empty((0, schema.features.width))
    whole = parts[0] if len(parts) == 1 else concatenate(parts)
    return whole.x.to_scipy() if whole.sparse else whole.x


def columns_and_values(entries: dict[int, float]) -> tuple[Array, Array]:
    count = len(entries)
    return np.fromiter(entries, int, count), np.fromiter(entries.values(), float, count)


def encode_row(x: Any, schema: Schema, learning: bool) -> tuple[Array, Array, int]:
    """One row that is no dictionary: its columns, its values and its width."""
    rows = x if is_table(x) or hasattr(x, "tocsr") else np.atleast_2d(numeric(x, "rows"))
    matrix = encode_rows(rows if len(rows.shape) == 2 else rows.reshape(1, -1), schema, learning)
    if matrix.shape[0] != 1:
        raise InputError(f"one row is needed, not {matrix.shape[0]}")
    if hasattr(matrix, "indices"):
        return matrix.indices, matrix.data, matrix.shape[1]
    return np.arange(matrix.shape[1]), matrix[0], matrix.shape[1]
