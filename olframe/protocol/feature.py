"""Features: terms that are made from a row's columns, for any learner."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import attrs

from olframe.protocol.learner import Learner

ColumnKind = Literal["numbers", "categories", "text", "dates", "counts", "empty"]
"""`text` is free text, `counts` is what a derived column may hold, and `empty` is not yet known."""


@attrs.frozen
class Derived:
    """A column that is computed from other cells of the same row, and from nothing else.

    `compute` is given a cell of each input: a float, a category or a text as a string, a `datetime`
    or a `time`, or a dictionary of counts. It is not called if one is missing. A column of numbers
    returns a float, or NaN. A column of counts returns a dictionary from names to floats, and each
    name becomes the feature `column=name`.
    """

    name: str
    kind: Literal["numbers", "counts"]
    inputs: tuple[str, ...]
    compute: Callable[..., Any] = attrs.field(eq=False)
    recipe: Mapping[str, Any] = attrs.field(factory=dict)
    """What a frozen model's JSON says of how to compute it."""
    replaces: bool = False
    """Whether its inputs, which are text, cease to be read as categories."""


class Factor(NamedTuple):
    """A ramp: 0 where a coordinate's value is `low`, 1 where it is `high`, and flat beyond them.

    It is `gap` where the value is missing. If `low` equals `high`, it is 0 for every value.
    """

    coordinate: int
    low: float = 0.0
    high: float = 1.0
    gap: float = 0.0


class Term(NamedTuple):
    """A coefficient times the product of some factors."""

    factors: tuple[Factor, ...]
    coefficient: float


class Feature:
    """A way to make terms, as an attrs class of its parameters. It defines either method or both.

    What depends on one row's cells alone is a derived column. What must be learned is the state of
    a learner around the user's, which has a method `terms()` to list the kept model's `Term`s.
    """

    def needs(self) -> tuple[str, ...]:
        """The columns that it names. Data that lack one are refused."""
        return ()

    def derive(self, kinds: Mapping[str, ColumnKind]) -> list[Derived]:
        """Its columns, given the kinds of those known so far, which include all that it needs.

        It is asked again when more are known, and must then give at least the same columns.
        """
        return []

    def around(self, learner: Learner, places: Callable[[], Mapping[str, int]]) -> Learner:
        """The learner to play. `places` gives the place of each named column of numbers so far."""
        return learner
