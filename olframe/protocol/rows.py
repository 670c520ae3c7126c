"""What a learner is given in a round: a row, then feedback."""

from typing import NamedTuple

from olframe.geometry.vectors import Array, add_scaled, dot, fill
from olframe.jit import compiled, kernel, prefetch, simd
from olframe.protocol.loss import CURVATURE, LINEAR, SLOPE, VALUE, LossRoutine


@compiled
class DenseRow(NamedTuple):
    """A value for every coordinate. A missing one is 0, and `awake` is empty if none is missing.

    `ahead` is how many rows this one lies after the newest label known: 1 for the next row, and
    infinity where the kept model is wanted.
    """

    values: Array
    awake: Array
    ahead: float = 1.0

    def column(self, k: int) -> int:
        """The coordinate of `values[k]`."""
        return k

    def is_dense(self) -> bool:
        """Whether `column(k)` is k. The compiler knows, so a branch on this costs nothing."""
        return True

    def complete(self) -> bool:
        return len(self.awake) == 0

    def presence(self, k: int) -> float:
        """1 if `values[k]` was observed, 0 if not; between the two for a partly awake expert."""
        return 1.0 if len(self.awake) == 0 else self.awake[k]

    def vectors(self, k: int) -> tuple[simd.Vector, simd.Vector]:
        """The values from `k` on, and their presences. Past the end both are 0."""
        return _vectors(self.values, self.awake, k)

    def dot(self, theta: Array) -> float:
        return dot(self.values, theta)

    def foresee(self, coordinates: Array) -> None:
        """Start fetching the entries that the next row will need. `dot` does so for its vector."""

    def add_to(self, out: Array, scale: float) -> None:
        """out += scale · row."""
        add_scaled(out, self.values, scale)

    def with_values(self, values: Array, awake: Array) -> "DenseRow":
        """The same row, with other values and gaps for its entries."""
        return DenseRow(values, awake, self.ahead)

    def lying(self, ahead: float) -> "DenseRow":
        """The same row, this far after the newest label."""
        return DenseRow(self.values, self.awake, ahead)

    def dense(self, scratch: Array) -> "DenseRow":
        """The row with a value for every coordinate. A sparse one is written into `scratch`.

        Ask the row itself, and not this one, which values are missing.
        """
        return self


@compiled
class SparseRow(NamedTuple):
    """The values of a few distinct coordinates, in any order. The others are 0.

    A missing value is listed as 0, and `awake` is empty if none is missing. `upcoming`, plus
    `shift`, are the columns of the batch's next row.
    """

    values: Array
    columns: Array
    awake: Array
    upcoming: Array
    shift: int
    ahead: float = 1.0

    def column(self, k: int) -> int:
        return self.columns[k]

    def is_dense(self) -> bool:
        return False

    def complete(self) -> bool:
        return len(self.awake) == 0

    def presence(self, k: int) -> float:
        return self.awake[k] if k < len(self.awake) else 1.0

    def vectors(self, k: int) -> tuple[simd.Vector, simd.Vector]:
        return _vectors(self.values, self.awake, k)

    def dot(self, theta: Array) -> float:
        self.foresee(theta)
        result = 0.0
        for k in range(len(self.values)):
            result += self.values[k] * theta[self.columns[k]]
        return result

    def foresee(self, coordinates: Array) -> None:
        for column in self.upcoming:
            prefetch(coordinates, column + self.shift)
            if 64 % coordinates.strides[0]:  # A record may end in the next cache line.
                prefetch(coordinates, column + self.shift + 1)

    def add_to(self, out: Array, scale: float) -> None:
        for k in range(len(self.values)):
            out[self.columns[k]] += scale * self.values[k]

    def with_values(self, values: Array, awake: Array) -> "SparseRow":
        return SparseRow(values, self.columns, awake, self.upcoming, self.shift, self.ahead)

    def lying(self, ahead: float) -> "SparseRow":
        return SparseRow(self.values, self.columns, self.awake, self.upcoming, self.shift, ahead)

    def dense(self, scratch: Array) -> DenseRow:
        fill(scratch, 0.0)
        self.add_to(scratch, 1.0)
        return DenseRow(scratch, scratch[:0], self.ahead)


Row = DenseRow | SparseRow


@kernel
def _vectors(values: Array, awake: Array, k: int) -> tuple[simd.Vector, simd.Vector]:
    inside = simd.where(simd.lanes() < len(values) - k, 1.0, 0.0)
    return simd.load_rest(values, k), inside * simd.load_rest(awake, k) if len(awake) else inside


@kernel
def full_row(values: Array) -> DenseRow:
    """A row in which nothing is missing."""
    return DenseRow(values, values[:0], 1.0)


@compiled
class Feedback(NamedTuple):
    """The round's loss, as a function of the prediction and times the row's weight.

    `prediction` and `note` come from the state as it is now. When a label is late, `issued` is the
    note that `predict` wrote at the time; otherwise it is `note`.
    """

    prediction: float
    label: float
    weight: float
    note: Array
    issued: Array
    loss: LossRoutine
    offset: float

    def slope(self) -> float:
        """The gradient in θ is this times the row."""
        return self.slope_at(self.prediction)

    def loss_at(self, prediction: float) -> float:
        return self.evaluate(VALUE, prediction)

    def slope_at(self, prediction: float) -> float:
        return self.evaluate(SLOPE, prediction)

    def curvature_at(self, prediction: float) -> float:
        return self.evaluate(CURVATURE, prediction)

    def evaluate(self, request: int, prediction: float) -> float:
        return self.weight * self.loss.call(request, prediction + self.offset, self.label)

    def for_member(self, prediction: float, start: int) -> "Feedback":
        """The same loss, for a member that predicted this and whose note begins at `start`."""
        note, issued = self.note[start:], self.issued[start:]
        return Feedback(prediction, self.label, self.weight, note, issued, self.loss, self.offset)

    def shifted(self, offset: float) -> "Feedback":
        """The loss as a member sees it when `offset` is added to its prediction."""
        own, both = self.prediction - offset, self.offset + offset
        return Feedback(own, self.label, self.weight, self.note, self.issued, self.loss, both)

    def linear(self, prediction: float) -> "Feedback":
        """The loss ⟨θ, row⟩, for a member that is handed a gradient as its row."""
        loss = LossRoutine(LINEAR, self.loss.routine)
        return Feedback(prediction, 1.0, 1.0, self.note, self.issued, loss, 0.0)
