"""Products of named columns."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import attrs

import olframe
from olframe_features.hashing import MOST_BITS, hashed


@attrs.frozen
class Cross(olframe.Feature):
    """The product of some columns: a feature for each combination of their categories or words.

    Numbers multiply its value, so a number and a category give a slope for each category. A row
    in which one of the columns is missing has none of these features.
    """

    columns: str = attrs.field()
    """Two or more, as in `user*item`. One may be another feature's, such as `hour(time)`."""
    bits: int | None = olframe.between(1, MOST_BITS, None)
    """Hash the combinations into at most 2^bits features, which bounds the memory."""

    @columns.validator
    def _has_several(self, _: Any, columns: str) -> None:
        if len(self.needs()) < 2 or not all(self.needs()):
            raise ValueError(f"columns must name two or more, as in user*item, not {columns!r}")

    def needs(self) -> tuple[str, ...]:
        return tuple(name.strip() for name in self.columns.split("*"))

    def derive(self, kinds: Mapping[str, olframe.ColumnKind]) -> list[olframe.Derived]:
        names = self.needs()
        for name in (name for name in names if kinds[name] == "dates"):
            cure = f"give the features calendar too, and cross hour({name}) or weekday({name})"
            raise olframe.InputError(f"cross: {name!r} holds dates: {cure}")
        name, recipe = "*".join(names), {"op": "cross", "bits": self.bits}
        if any(kinds[it] != "numbers" for it in names):
            return [olframe.Derived(name, "counts", names, self._combinations, recipe)]
        if self.bits:
            raise olframe.InputError(f"cross: {name} has only numbers: name IDs as categorical")
        return [olframe.Derived(name, "numbers", names, _product, {"op": "product"})]

    def _combinations(self, *cells: Any) -> dict[str, float]:
        scale = math.prod(cell for cell in cells if isinstance(cell, float))
        named = [{it: 1.0} if isinstance(it, str) else it for it in cells if type(it) is not float]
        amounts = {
            "*".join(name for name, _ in parts): scale * math.prod(amount for _, amount in parts)
            for parts in itertools.product(*(it.items() for it in named))
        }
        return hashed(amounts, self.bits)


def _product(*numbers: float) -> float:
    return math.prod(numbers)
