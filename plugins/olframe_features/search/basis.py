"""The terms that the last search chose, whose coefficients go on learning row by row."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array

MOST_FACTORS = 3
MOST_COLUMNS = 128
MOST_PRODUCTS = 256
MOST_TERMS = 1 + MOST_COLUMNS + MOST_PRODUCTS
REACH = 1.0
"""A line is trusted up to this many times its range beyond that range."""
HALVINGS = 20
"""A step is halved until it is at most twice the implicit one, given by the slope at its end."""
LOW, HIGH = range(2)


@olframe.compiled
class Basis(NamedTuple):
    """Term 0 is the constant, the next `seen.lines` are straight lines, and the rest are products.
    Those from `seen.used` on have no weight: the next search only sees how they would have done.

    A column in slot s gives two inputs: 2s is its value, or `fills[s]` in a gap, and 2s + 1 is 1 in
    a gap. Factor k of term m is the ramp of input `inputs[m, k]` between `knots[m, k]`. Slot 0
    takes the columns that no term reads, and input 0 ends a term's factors.

    A row moves the coefficients by a Newton step. The inverse Hessian is the search's, scaled down
    as the rows grow in number.
    """

    slot_of: Array
    columns: Array
    fills: Array
    inputs: Array
    knots: Array
    weights: Array
    inverse_hessian: Array
    seen: Any

    def evaluate(self, row: olframe.Row, values: Array, cells: Array) -> tuple[float, float]:
        """Write each term's value. Return the weighted sum, and that with lines left unbounded."""
        olframe.fill(cells[: 2 * len(self.columns)], 0.0)
        for k in range(len(row.values)):
            slot = self.slot_of[row.column(k)]
            missing = row.presence(k) == 0
            cells[2 * slot] = self.fills[slot] if missing else row.values[k]
            cells[2 * slot + 1] = 1.0 if missing else 0.0
        values[0], beyond = 1.0, 0.0
        for term in range(1, 1 + self.seen.lines):
            line = self.position(cells, term, 0)
            values[term] = min(max(line, -REACH), 1 + REACH)
            beyond += self.weights[term] * (line - values[term])
        for term in range(1 + self.seen.lines, self.seen.used):
            product = 1.0
            for k in range(MOST_FACTORS):
                if self.inputs[term, k] == 0:
                    break
                product *= min(max(self.position(cells, term, k), 0.0), 1.0)
            values[term] = product
        total = olframe.dot(self.weights[: self.seen.used], values[: self.seen.used])
        return total, total + beyond

    def position(self, cells: Array, term: int, k: int) -> float:
        low = self.knots[term, k, LOW]
        return (cells[self.inputs[term, k]] - low) / (self.knots[term, k, HIGH] - low)

    def learn(self, values: Array, total: float, feedback: olframe.Feedback, room: Array) -> None:
        """`values` and `total` are what `evaluate` gave for the row."""
        seen, direction = self.seen, room[: self.seen.used]
        olframe.fill(direction, 0.0)
        for term in range(len(direction)):
            if values[term] != 0:
                olframe.add_scaled(direction, self.inverse_hessian[term, : seen.used], values[term])
        seen.rows += 1
        scale = seen.searched_rows / seen.rows
        variance = scale * olframe.dot(direction, values[: len(direction)])
        curvature = max(feedback.curvature_at(total), feedback.weight * seen.least_curvature)
        most = feedback.weight * seen.steepest
        step = min(max(-feedback.slope_at(total), -most), most) / (1 + curvature * variance)
        # A sure and wrong logit has no curvature where it stands, and would be thrown far past.
        for _ in range(HALVINGS):
            if -feedback.slope_at(total + step * variance / 2) * step >= step**2 / 2:
                olframe.add_scaled(self.weights[: seen.used], direction, scale * step)
                break
            step /= 2

    def add_lines(self, out: Array, share: float) -> None:
        """Add the constant and the straight lines to a point, in the features' own units."""
        constant = self.weights[0]
        for term in range(1, 1 + self.seen.lines):
            low = self.knots[term, 0, LOW]
            slope = self.weights[term] / (self.knots[term, 0, HIGH] - low)
            out[self.columns[self.inputs[term, 0] // 2]] += share * slope
            constant -= slope * low
        out[0] += share * constant

    def products(self) -> Iterator[olframe.Term]:
        for term in range(1 + self.seen.lines, self.seen.used):
            pairs = zip(self.inputs[term].tolist(), self.knots[term].tolist(), strict=True)
            factors = tuple(self._factor(at, *knots) for at, knots in pairs if at)
            yield olframe.Term(factors, float(self.weights[term]))

    def _factor(self, at: int, low: float, high: float) -> olframe.Factor:
        column = int(self.columns[at // 2])
        if at % 2:
            return olframe.Factor(column, 0.0, 0.0, 1.0)
        gap = min(max((float(self.fills[at // 2]) - low) / (high - low), 0.0), 1.0)
        return olframe.Factor(column, low, high, gap)

    def is_sound(self) -> bool:
        count, slots = len(self.weights), len(self.columns)
        return (
            0 <= self.seen.lines < self.seen.used <= count <= MOST_TERMS
            and len(self.fills) == slots <= MOST_COLUMNS + 1
            and self.inputs.shape == (count, MOST_FACTORS)
            and self.knots.shape == (count, MOST_FACTORS, 2)
            and self.inverse_hessian.shape == (count, count)
            and olframe.within(self.slot_of, slots - 1)
            and olframe.within(self.columns, len(self.slot_of) - 1)
            and olframe.within(self.inputs, 2 * slots - 1)
        )


def basis(dim: int, slots: int = 1, terms: int = 1) -> Basis:
    seen = olframe.scalars(
        lines=0, used=1, rows=0.0, searched_rows=0.0, least_curvature=0.0, steepest=0.0
    )
    return Basis(
        np.zeros(dim, np.int32),
        np.zeros(slots, np.int64),
        np.zeros(slots),
        np.zeros((terms, MOST_FACTORS), np.int64),
        np.zeros((terms, MOST_FACTORS, 2)),
        olframe.zeros(terms),
        olframe.zeros(terms, terms),
        seen,
    )
