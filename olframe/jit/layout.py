"""States laid out as 64-bit words, so that entering compiled code costs one integer argument."""

import functools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from olframe.jit.alike import Alike, PackedAlike
from olframe.jit.routine import Attached


class Kind(NamedTuple):
    """The type of a value: `form` is a tuple class, `np.ndarray`, `np.record` or a number type."""

    form: type
    parts: tuple[Any, ...] = ()

    def classes(self) -> Iterator[type]:
        if issubclass(self.form, tuple):
            yield self.form
            for part in self.parts:
                yield from part.classes()


class Packed:
    """A value's kind and words. An array is its address and its shape, so it is not copied."""

    def __init__(self, value: Any) -> None:
        self._whole = _Layout((value,))
        (self.kind,), self.address = self._whole.kind.parts, self._whole.array.ctypes.data


class _Layout:
    """Of a tuple's parts. It keeps alive all that its words point to."""

    def __init__(self, value: tuple[Any, ...]) -> None:
        self.value = value
        self.words: list[int] = []
        self.inner: list[_Layout] = []
        kind = Kind(type(value), tuple([_pack(part, self) for part in value]))
        self.kind = _KINDS.setdefault(kind, kind)

    @functools.cached_property
    def array(self) -> Any:
        return np.array(self.words, np.int64)


_KINDS: dict[Kind, Kind] = {}
"""One object for each, so that many members are quickly seen to be of one kind."""
_BOUND: WeakValueDictionary[int, _Layout] = WeakValueDictionary()
"""By id, while still bound: to replace one part of a state should not cost packing it all."""


def _layout_of(value: tuple[Any, ...]) -> _Layout:
    return _BOUND.get(id(value)) or _BOUND.setdefault(id(value), _Layout(value))


def _pack(value: Any, within: _Layout) -> Kind:
    words = within.words
    match value:
        case np.ndarray() if value.flags.c_contiguous:
            words += (value.ctypes.data, *value.shape)
            return Kind(np.ndarray, (value.dtype, value.ndim))
        case Alike():
            members = [_layout_of(it if hasattr(it, "_fields") else (it,)) for it in value]
            if any(it.kind is not members[0].kind for it in members):
                raise TypeError("the members of an Alike must be of one type")
            first, table = _pack(value[0], within), np.array([it.array for it in members])
            words += (Attached((members, table), table.ctypes.data), table.strides[0])
            return Kind(PackedAlike, (first, Kind(int), Kind(int)))
        case tuple():
            within.inner.append(own := _layout_of(value))
            words += own.words
            return own.kind
        case float():
            words += struct.unpack("q", struct.pack("d", value))
            return Kind(float)
        case bool() | np.bool_():
            words.append(int(value))
            return Kind(bool)
        case int() | np.integer():
            words.append(int(value))
            return Kind(int)
        case np.record():
            words.append(np.asarray(value.base).ctypes.data)
            return Kind(np.record, (value.dtype,))
    raise TypeError(
        "a compiled state holds contiguous arrays, numbers, scalars() and tuples of those, "
        f"not this {type(value).__name__}"
    )
