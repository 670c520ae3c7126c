"""Python's labels as the numbers that the engine takes, for each kind of loss."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import attrs
import numpy as np

from olframe.data.cells import CellError, is_missing
from olframe.data.classes import Classes
from olframe.data.matrices import numeric
from olframe.data.records import RecordReader
from olframe.errors import InputError, RowError
from olframe.geometry.vectors import Array
from olframe.model.stepping import Stepper
from olframe.protocol.batch import Batch, concatenate
from olframe.state.batches import export_batch, import_batch

OPENING_ROWS = 10_000
"""After so many rows of one class, it keeps its side whatever the other turns out to be."""


class Labels:
    """Numbers, signs or the numbers of classes. A missing label is NaN.

    Under a loss of two classes it keeps the opening rows while they have one label, to learn them
    again if that changes sides. So two labels take the same sides whether they are met together
    or one at a time.
    """

    def __init__(
        self, stepper: Stepper, records: RecordReader, swapped: Callable[[], None]
    ) -> None:
        """`swapped` is called once the model has started again with the sides changed."""
        self._stepper, self._schema, self._records = stepper, stepper.schema, records
        self._swapped, self._are_classes = swapped, stepper.game.loss.has_classes
        self._opening: list[Batch] | None = None
        self._count = 0
        self._known: dict[tuple[type, Any], float] = {}

    @property
    def settled(self) -> bool:
        return self._opening is None

    def keep_opening(self) -> None:
        if self._stepper.game.loss.binary and not self._schema.classes.names:
            self._opening = []

    def take_sides(self, classes: Classes) -> bool:
        """Settle the sides so, unless a label would change sides whose rows were not kept."""
        known: Any = self._schema.classes
        opening, self._opening = self._opening, None
        if known.agrees_with(classes):
            self._schema.classes = classes
        elif opening is not None:
            self._schema.classes = classes
            self._stepper.start_again([attrs.evolve(batch, y=-batch.y) for batch in opening])
            self._swapped()
        return self._schema.classes == classes

    def one(self, y: Any) -> float:
        if not self._are_classes:
            return self._number(y)
        try:
            return self._known[type(y), y]
        except (KeyError, TypeError):
            label = self.many(np.array(y, object).reshape(-1), 1).item()
        self._stepper.make_class_room()
        if self.settled and not math.isnan(label):
            with suppress(TypeError):  # It may be an array of one label, which has no hash.
                self._known[type(y), y] = label
        return label

    def many(self, y: Any, count: int) -> Array:
        labels = one_for_each_row(y, count)
        if self._are_classes:
            return self._classes(*_distinct(labels))
        if labels.dtype.kind in "biuf":
            return labels
        return np.array([self._number(label) for label in labels.tolist()])

    def record(self, batch: Batch) -> Batch:
        """Every batch that is learned passes through here."""
        if self._opening is not None:
            self._count += len(batch)
            if self._count <= OPENING_ROWS:
                self._opening.append(copy.deepcopy(batch))
            else:
                self._opening = None
        return batch

    @contextmanager
    def undone_on_refusal(self) -> Iterator[None]:
        before = copy.copy(self._opening), self._count
        try:
            yield
        except InputError:
            self._opening, self._count = before
            raise

    def export(self) -> list[dict[str, Any]] | None:
        if self._opening is None:
            return None
        alike = itertools.groupby(self._opening, key=lambda it: (it.sparse, it.x.shape[1]))
        return [export_batch(concatenate(list(batches))) for _, batches in alike]

    def restore(self, saved: list[dict[str, Any]] | None) -> None:
        if saved is not None:
            self._opening = [batch for it in saved if (batch := import_batch(it))]
            self._count = sum(map(len, self._opening))

    def _number(self, label: Any) -> float:
        if isinstance(label, str):
            advice = "; for classes, use the loss logistic or softmax"
            return self._records.parse("the label", label, True, advice)
        return math.nan if is_missing(label) else float(numeric(label, "labels").item())

    def _classes(self, distinct: list[Any], codes: Array) -> Array:
        schema = self._schema
        try:
            met, labels = schema.classes.encode(distinct, codes, schema.options.missing)
        except CellError as error:
            raise RowError(int((codes == error.place).argmax()), error.problem) from None
        schema.classes = met
        if self._opening is None or not isinstance(met, Classes) or len(met.names) < 2:
            return labels
        self.take_sides(met.in_order())
        return labels if schema.classes == met else -labels


def one_for_each_row(values: Any, count: int) -> Array:
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(object), None)
    array = np.asarray(values)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.shape != (count,):
        raise InputError(f"{count:,} rows need as many labels, not the shape {array.shape}")
    return array


def _distinct(labels: Array) -> tuple[list[Any], Array]:
    """The labels in order of first appearance, and each row's place among them."""
    keys = labels
    if labels.dtype.kind == "O":
        keys = np.array(["" if is_missing(label) else str(label) for label in labels])
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return labels[firsts[order]].tolist(), np.argsort(order)[which]
