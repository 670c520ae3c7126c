"""Any number of states of one class, under one compiled type."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self


class Alike(tuple):
    """States of one type. Compiled code takes them by `member`, and is the same for any number.

    In a plain tuple each would be compiled apart, and each length would be a new type.
    """

    __slots__ = ()

    @classmethod
    def _make(cls, members: Iterable[Any]) -> Self:
        return cls(members)


class PackedAlike(NamedTuple):
    """What compiled code sees of an `Alike`. Its members' words lie `stride` bytes apart."""

    first: Any
    address: int
    stride: int


def member(states: Alike, k: int) -> Any:
    return states[k]
