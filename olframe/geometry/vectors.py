"""Vector operations for compiled code, which may not allocate and so cannot use NumPy's."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olframe.errors import InputError
from olframe.jit import kernel, simd

Array = NDArray[Any]


def zeros(*shape: int, dtype: Any = float) -> Array:
    """`np.zeros`, starting on a cache line. Otherwise every wide load and store straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    # A loop over two arrays that start within 256 bytes of each other does not run vectorised.
    room = np.zeros(size + 64 + 256, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


@kernel
def padded(size: int) -> int:
    """Room for so many numbers in whole vectors of `simd`."""
    return (size + simd.WIDTH - 1) // simd.WIDTH * simd.WIDTH


def require_room(short: Array, long: Array) -> None:
    """Refuse a loop over `short` that would go past the end of `long`."""
    if len(short) > len(long):
        raise InputError(f"a vector has {len(long):,} numbers where {len(short):,} are needed")


def _fits(out: Array, values: Array, scale: float) -> None:
    require_room(values, out)


@kernel(reorder=True, guard=require_room)
def dot(left: Array, right: Array) -> float:
    """⟨left, right⟩, over the length of `left`."""
    result = 0.0
    for j in range(len(left)):
        result += left[j] * right[j]
    return result


@kernel(reorder=True)
def total(values: Array) -> float:
    result = 0.0
    for j in range(len(values)):
        result += values[j]
    return result


@kernel
def largest_magnitude(values: Array) -> float:
    """The sup norm."""
    # Non-negative floats order as their bits do, and a maximum of integers vectorises.
    bits = np.int64(0)
    for j in range(len(values)):
        bits = max(bits, np.float64(abs(values[j])).view(np.int64))
    return np.int64(bits).view(np.float64)


@kernel
def largest(values: Array) -> float:
    """The maximum, or a NaN if there are no values."""
    # Flipping a negative float's other bits makes all floats order as integers do.
    bits = np.int64(-(2**63))
    for j in range(len(values)):
        own = np.float64(values[j]).view(np.int64)
        bits = max(bits, own ^ ((own >> 63) & (2**63 - 1)))
    return np.int64(bits ^ ((bits >> 63) & (2**63 - 1))).view(np.float64)


@kernel
def fill(out: Array, value: float) -> None:
    for j in range(len(out)):
        out[j] = value


@kernel(guard=_fits)
def assign(out: Array, values: Array, scale: float) -> None:
    """out = scale · values, over the length of `values`. The two must not overlap."""
    for j in range(len(values)):
        out[j] = scale * values[j]


@kernel
def rescale(out: Array, scale: float) -> None:
    for j in range(len(out)):
        out[j] *= scale


@kernel(guard=_fits)
def add_scaled(out: Array, values: Array, scale: float) -> None:
    """out += scale · values, over the length of `values`."""
    for j in range(len(values)):
        out[j] += scale * values[j]


@kernel
def soft_threshold(value: float, threshold: float) -> float:
    """sign(value) · (|value| − threshold)₊, with an exact zero."""
    return value - min(max(value, -threshold), threshold)


@kernel
def exp(value: Any) -> Any:
    """e^value to 2 ulp, in a form that vectorises. It is 0 below −708 and saturates above 709."""
    clipped = simd.minimum(simd.maximum(value, -708.0), 709.0)
    twos = simd.rint(clipped * 1.4426950408889634)
    rest = clipped - twos * 0.6931471803691238 - twos * 1.9082149292705877e-10
    return simd.where(value >= -708.0, _exp_near_zero(rest) * simd.two_to(twos), 0.0)


@kernel(reorder=True)
def _exp_near_zero(x: float) -> float:
    """Taylor's series to degree 13, enough for |x| ≤ ln(2)/2."""
    tail = 1 / 3628800 + x * (1 / 39916800 + x * (1 / 479001600 + x * (1 / 6227020800)))
    tail = 1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * (1 / 362880 + x * tail)))
    return 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * tail)))))


def within(counts: Any, most: int) -> bool:
    """Whether every count or index lies from 0 to `most`. It serves a state's `is_sound`."""
    return bool(np.all((np.asarray(counts) >= 0) & (np.asarray(counts) <= most)))
