"""A state as the few bytes in which it differs from a first one, and back."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from olframe import jit
from olframe.engine.states import field_names
from olframe.geometry.vectors import Array
from olframe.jit import Attached
from olframe.jit.alike import Alike, member

BLOCK = 64
MOST_BYTES = 2**18
"""To copy a larger state in and out costs more than to bind the loop to it."""


class Swap:
    """Works in place, so that a loop which is bound to the state stays bound."""

    def __init__(self, arrays: list[Array]) -> None:
        views = Alike(it.reshape(-1).view(np.uint8) for it in arrays)
        self._blocks, first = sum(-(-len(it) // BLOCK) for it in views), np.concatenate(views)
        buffer = np.zeros(self._blocks + len(first), np.uint8)
        self._buffer, self._count = buffer.data, len(views)
        self._save, self._load = (jit.bind(it, (views, first, buffer)) for it in (_save, _load))
        self.first = self.save()

    @classmethod
    def of(cls, state: Any) -> "Swap | None":
        """None for a state that is large, holds Python objects or is being debugged."""
        parts = list(_arrays(state))
        arrays = [it for it in parts if it is not None]
        is_small = sum(it.nbytes for it in arrays) <= MOST_BYTES
        fits = is_small and len(arrays) == len(parts) and not jit.interpreting()
        return cls(arrays) if fits else None

    def save(self) -> bytes:
        return bytes(self._buffer[: self._save(self._count, self._blocks)])

    def load(self, saved: bytes) -> None:
        self._buffer[: len(saved)] = saved
        self._load(self._count, self._blocks)


@jit.kernel
def _save(parts: tuple[Alike, Array, Array], count: int, blocks: int) -> int:
    """Write a flag for each block, and then those that differ. Return how many bytes that is."""
    views, first, buffer = parts
    block, done, end = 0, 0, blocks
    for k in range(count):
        view = member(views, k)
        for start in range(0, len(view), BLOCK):
            now, then, differs = view[start : start + BLOCK], first[done:], False
            for at in range(len(now)):
                differs |= now[at] != then[at]
            if differs:
                _copy(buffer[end:], now, len(now))
            buffer[block] = differs
            block, done, end = block + 1, done + len(now), end + differs * len(now)
    return end


@jit.kernel
def _load(parts: tuple[Alike, Array, Array], count: int, blocks: int) -> int:
    views, first, buffer = parts
    block, done, end = 0, 0, blocks
    for k in range(count):
        view = member(views, k)
        for start in range(0, len(view), BLOCK):
            now, differs = view[start : start + BLOCK], buffer[block] > 0
            _copy(now, buffer[end:] if differs else first[done:], len(now))
            block, done, end = block + 1, done + len(now), end + differs * len(now)
    return end


@jit.kernel
def _copy(out: Array, values: Array, count: int) -> None:
    for at in range(count):
        out[at] = values[at]


def _arrays(part: Any) -> Iterator[Array | None]:
    """The memory in which a state learns. None stands for an object that may change too."""
    if hasattr(part, "export"):  # What it saves may lie anywhere.
        yield None
    elif isinstance(part, Attached):
        yield from () if isinstance(part.value, tuple) else [None]
    elif isinstance(part, tuple):
        for name, field in zip(field_names(part), part, strict=True):
            yield from () if name.startswith("scratch") else _arrays(field)
    elif isinstance(part, np.record):
        yield np.asarray(part.base)
    elif isinstance(part, np.ndarray) and part.size and part.flags.writeable:
        yield part
