"""The model's coordinates, which keep their meaning from one table or dictionary to the next."""

import zlib
from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.options import MAX_HASH_BITS

MAX_FEATURES = 1 << MAX_HASH_BITS
UNUSED = "\0"
"""No category has this name. It holds the coordinate of a column that was empty, and then text."""


@attrs.define
class Features:
    """Coordinates are handed out in order of first appearance, so batching cannot change them.

    A model that has learned only from arrays or LIBSVM has a width and no names.
    """

    hash_bits: int | None = None
    numbers: dict[str, int] = attrs.Factory(dict)
    categories: dict[str, dict[str, int]] = attrs.Factory(dict)
    undecided: set[str] = attrs.field(factory=set, converter=set)
    """Those among `numbers` that have had no value yet, and may turn out to be text."""
    first_hashed: int | None = None
    width: int = 0

    @property
    def nameless(self) -> bool:
        return bool(self.width) and not (self.numbers or self.categories)

    @property
    def first_width(self) -> int:
        """A new player's. It grows as it learns categories and LIBSVM indices."""
        return self.width if self.hash_bits else len(self.numbers)

    def add_columns(self, numbers: Iterable[str], categories: Iterable[str]) -> None:
        for column in numbers:
            if self.place_of_number(column) < 0:
                self.numbers[column] = self._reserve(1)
        for column in categories:
            values = self.categories.setdefault(column, {})
            if column in self.undecided:
                values[UNUSED] = self.numbers.pop(column)
                self.undecided.remove(column)
        if self.hash_bits and self.categories and self.first_hashed is None:
            self.first_hashed = self._reserve(1 << self.hash_bits)

    def add_category(self, column: str, value: str) -> None:
        if not self.hash_bits and value not in self.categories[column]:
            self.categories[column][value] = self._reserve(1)

    def place_of_category(self, column: str, value: str) -> int:
        """−1 for a value that has no coordinate."""
        if self.first_hashed is None or not self.hash_bits:
            return self.categories[column].get(value, -1)
        # A checksum is linear, so that similar IDs would collide in runs: multiply to mix it.
        mixed = zlib.crc32(f"{column}={value}".encode()) * 0x9E3779B1 % 2**32
        return self.first_hashed + (mixed >> (32 - self.hash_bits))

    def place_of_number(self, name: str) -> int:
        """−1 for a name that has no coordinate. `column=value` is that category's, if it is one."""
        if name in self.numbers:
            return self.numbers[name]
        column, _, value = name.partition("=")
        return self.categories.get(column, {}).get(value, -1)

    def position(self, name: str) -> int:
        """A nameless model's column, which is known by its number."""
        if not (name.isdecimal() and int(name) < self.width):
            raise InputError(
                f"the model learned from arrays or LIBSVM, and has no column named {name!r}"
            )
        return int(name)

    def named(self) -> dict[int, str]:
        """`column` or `column=value`, for each coordinate that has a name of its own."""
        named = {place: column for column, place in self.numbers.items()}
        for column, values in self.categories.items():
            named |= {at: f"{column}={value}" for value, at in values.items() if value != UNUSED}
        return named

    def listed(self) -> Array:
        """Whether each coordinate has such a name."""
        listed = np.zeros(self.width, bool)
        listed[list(self.named())] = True
        return listed

    def names(self, coordinates: Sequence[int]) -> list[str]:
        """A coordinate without a name is `hash:bucket`, or else its number."""
        named, first = self.named(), self.first_hashed or 0
        prefix = "hash:" if self.hash_bits else ""
        return [named[at] if at in named else f"{prefix}{at - first}" for at in coordinates]

    def snapshot(self) -> "Features":
        """For `roll_back`. It does not copy the categories' values, which may be millions."""
        return attrs.evolve(self, numbers=dict(self.numbers), categories=dict(self.categories))

    def roll_back(self, before: "Features") -> None:
        for values in before.categories.values():
            while values and next(reversed(values.values())) >= before.width:
                values.popitem()
        for field in attrs.fields(Features):
            setattr(self, field.name, getattr(before, field.name))

    def _reserve(self, count: int) -> int:
        if self.width + count > MAX_FEATURES and count == 1 and not self.hash_bits:
            raise InputError(f"the features pass the limit of {MAX_FEATURES:,}: give --hash-bits")
        self.width += count
        return self.width - count
