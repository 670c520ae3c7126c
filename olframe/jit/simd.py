"""Eight numbers at a time, for the loops that the compiler would not vectorise well by itself.

A `Vector` has NumPy's arithmetic and comparisons, and mixes with plain numbers. The functions that
act lane by lane take plain numbers too, so one formula serves both. This is their meaning in
Python, and `simd_code` gives their machine code.
"""

from typing import Any

import numpy as np

WIDTH = 8


class Vector(np.ndarray):
    """`WIDTH` floats, or as many truth values. Like a number, it never changes in place."""

    def _anew(self, other: Any) -> Any:
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __iand__ = __ior__ = _anew


_LANES = np.arange(WIDTH)


def full(value: float) -> Any:
    return np.full(WIDTH, value, float).view(Vector)


def lanes() -> Any:
    """0, 1, 2 and so on."""
    return _LANES.astype(float).view(Vector)


def load(array: Any, start: int) -> Any:
    """The numbers from `array.flat[start]` on. The array is contiguous, and has them all."""
    return array.flat[start + _LANES].view(Vector)


def load_rest(array: Any, start: int) -> Any:
    """The same, of a 1-D array, with 0 for those past its end."""
    rest, out = array[start : start + WIDTH], full(0.0)
    out[: len(rest)] = rest
    return out


def store(array: Any, start: int, vector: Any) -> None:
    array.flat[start + _LANES] = vector


def gather(table: Any, rows: Any, start: int, column: int) -> Any:
    """A column of a table, at the rows from `rows[start]` on. `rows` holds `np.uint32`."""
    return table[rows[start + _LANES], column].view(Vector)


def scatter(table: Any, rows: Any, start: int, column: int, vector: Any) -> None:
    """The inverse of `gather`. Where a row repeats, its first lane counts."""
    table[rows[start + _LANES[::-1]], column] = vector[::-1]


def where(condition: Any, yes: Any, no: Any) -> Any:
    if not isinstance(condition, Vector):
        return yes if condition else no
    return np.where(condition, yes, no).astype(float, copy=False).view(Vector)


def minimum(left: Any, right: Any) -> Any:
    return where(right < left, right, left)


def maximum(left: Any, right: Any) -> Any:
    return where(right > left, right, left)


def sqrt(value: Any) -> Any:
    return np.sqrt(value)


def rint(value: Any) -> Any:
    return np.rint(value)


def two_to(power: Any) -> Any:
    """For a whole power from −1022 to 1023."""
    return np.exp2(power)


def total(vector: Any) -> float:
    """The sum of the lanes, in the same order on every machine."""
    values = np.asarray(vector, float)
    while len(values) > 1:
        values = values[: len(values) // 2] + values[len(values) // 2 :]
    return values[0]


def largest(vector: Any) -> float:
    return np.asarray(vector).max()


def least(vector: Any) -> float:
    return np.asarray(vector).min()


def some(condition: Any) -> bool:
    return bool(np.any(condition))
