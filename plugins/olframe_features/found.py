"""The features whose terms are found by searching the rows already learned."""

from collections.abc import Mapping

import attrs

import olframe
from olframe_features.calendar import calendar_numbers
from olframe_features.search.searching import Places, searching


@attrs.frozen
class AutoFeatures(olframe.Feature):
    """Finds curves, products of up to three columns, pairs of categories and calendar terms.

    It keeps them as far as they lower the loss on later rows, so where the truth is linear the
    model stays the learner's own. Its memory is bounded.
    """

    def derive(self, kinds: Mapping[str, olframe.ColumnKind]) -> list[olframe.Derived]:
        return [it for name in kinds if kinds[name] == "dates" for it in calendar_numbers(name)]

    def around(self, learner: olframe.Learner, places: Places) -> olframe.Learner:
        return searching(learner, places, None)


@attrs.frozen
class Curve(olframe.Feature):
    """A piecewise-linear curve of a number: a sum of ramps, whose knots are found as rows come."""

    column: str
    """For arrays and LIBSVM, its number."""

    def needs(self) -> tuple[str, ...]:
        return (self.column,)

    def derive(self, kinds: Mapping[str, olframe.ColumnKind]) -> list[olframe.Derived]:
        if kinds[self.column] != "numbers":
            problem = f"{self.column!r} holds {kinds[self.column]}, not numbers"
            raise olframe.InputError(f"curve: {problem}")
        return []

    def around(self, learner: olframe.Learner, places: Places) -> olframe.Learner:
        return searching(learner, places, (self.column,))
