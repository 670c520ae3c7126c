"""States laid out as 64-bit words, so that entering compiled code costs one integer argument."""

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
        words: list[int] = []
        self.kind = _pack(value, words)
        self.words = np.array(words, np.int64)
        self._held = value, [word for word in words if type(word) is Attached]
        self.address: int = self.words.ctypes.data


_MEMBERS: WeakValueDictionary[int, Packed] = WeakValueDictionary()
"""By id, while still bound: to replace one of many members should not cost packing them all."""


def _pack(value: Any, words: list[int]) -> Kind:
    match value:
        case np.ndarray() if value.flags.c_contiguous:
            words += (value.ctypes.data, *value.shape)
            return Kind(np.ndarray, (value.dtype, value.ndim))
        case Alike():
            members = [
                _MEMBERS.get(id(it)) or _MEMBERS.setdefault(id(it), Packed(it)) for it in value
            ]
            if any(it.kind != members[0].kind for it in members):
                raise TypeError("the members of an Alike must be of one type")
            first, table = _pack(value[0], words), np.array([it.words for it in members])
            words += (Attached((members, table), table.ctypes.data), members[0].words.nbytes)
            return Kind(PackedAlike, (first, Kind(int), Kind(int)))
        case tuple():
            return Kind(type(value), tuple([_pack(part, words) for part in value]))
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
