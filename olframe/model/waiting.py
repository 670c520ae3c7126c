"""Rows that were forecast, and wait for their labels or for their turn to be learned."""

import copy
import itertools
import math
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from olframe.data.records import Cells
from olframe.engine.classwise import fitted
from olframe.engine.delays import DelayedFeedback
from olframe.engine.player import Pass, Player
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch, concatenate
from olframe.state.batches import export_batch, import_batch
from olframe.state.damage import require
from olframe.state.ids import export_id, import_id

MAX_PENDING = 100_000
WAITING_NUMBERS = 2**23
"""How many numbers of a table's rows may wait. Past that, the oldest rows stop waiting."""


class Issued(NamedTuple):
    """A dictionary's cells or a batch's row, and what the learner said and noted of it."""

    row: Cells | Batch
    position: int
    prediction: float
    note: Array
    learned: int = -1
    """How many rows the learner had learned then, where that is known."""
    serial: int = 0
    """How many rows had begun to wait before it, without those that got no forecast."""
    since: float = -math.inf
    """When it began to wait, in seconds. A table's row is older than any other."""
    label: float = math.nan
    """With its `weight`, one that has come and is held until the row expires."""
    weight: float = 1.0


class WaitingRows:
    """By id, oldest first. A table's row has the id `table_id(its position in its series)`."""

    def __init__(self, most: int = MAX_PENDING) -> None:
        self.most, self.added, self.dropped = most, 0, 0
        # A plain dictionary is slow to find its first key once many have left.
        self.by_id: OrderedDict[Hashable, Issued] = OrderedDict()
        self._latest, self._in_time_order = -math.inf, True

    def add(self, id: Hashable, issued: Issued) -> None:
        if id in self.by_id:
            raise InputError(f"a row with the id {id!r} is already waiting for its label")
        self._append(id, issued)
        if len(self.by_id) > self.most:
            self._drop(1)

    def _append(self, id: Hashable, issued: Issued) -> None:
        self.by_id[id] = issued
        self.added += not math.isnan(issued.prediction)
        self._in_time_order &= issued.since >= self._latest
        self._latest = issued.since

    def _drop(self, count: int) -> None:
        for _ in range(count):
            self.by_id.popitem(last=False)
            self.dropped += 1

    def overdue(self, before: float, keep: int) -> list[Hashable]:
        """The rows that began to wait before a time, and those that are not the last `keep`."""
        ids, excess = [], len(self.by_id) - keep
        for place, (id, issued) in enumerate(self.by_id.items()):
            if place < excess or issued.since < before:
                ids.append(id)
            elif self._in_time_order:
                break
        return ids

    def add_table(self, positions: Array, rows: Batch, predictions: Array, notes: Array) -> None:
        numbers = (rows.x.data if rows.sparse else rows.x).size + notes.size + len(rows)
        room = WAITING_NUMBERS * len(rows) // numbers
        rows = copy.deepcopy(rows)  # A view would keep its whole page in memory.
        entries = (
            Issued(rows, at, prediction, note, serial=self.added + at)
            for at, (prediction, note) in enumerate(zip(predictions.tolist(), notes, strict=True))
        )
        self.by_id.update(zip(map(table_id, positions.tolist()), entries, strict=True))
        self.added += len(rows)
        self._in_time_order &= self._latest == -math.inf
        self._drop(len(self.by_id) - room)

    def find(self, id: Hashable) -> Issued:
        if id not in self.by_id:
            raise InputError(
                f"no row with the id {id!r} is waiting: it was never predicted, is already learned"
                f" or cancelled, or was dropped as the oldest beyond max_pending={self.most:,}"
            )
        return self.by_id[id]

    def export(self, learned: int, note_size: int) -> dict[str, Any]:
        """Notes are most of its size: those that the present state would repeat are left out."""
        entries = list(self.by_id.values())
        tabled = [it for it in entries if isinstance(it.row, Batch)]
        repeatable = itertools.takewhile(
            lambda it: it.learned == learned and not math.isnan(it.prediction), reversed(entries)
        )
        noted = entries[: len(entries) - len(list(repeatable))]
        return {
            "most": self.most,
            "dropped": self.dropped,
            "since_label_weight": np.array([(it.since, it.label, it.weight) for it in entries]),
            "ids": list(map(export_id, self.by_id)),
            "cells": [None if isinstance(it.row, Batch) else it.row for it in entries],
            "rows": export_batch(gathered(tabled)) if tabled else None,
            "predictions": np.array([it.prediction for it in noted]),
            "notes": np.array([fitted(it.note, note_size) for it in noted]),
        }

    @classmethod
    def restore(cls, saved: dict[str, Any], note_size: int) -> "WaitingRows":
        """The last rows, whose notes were left out, must be issued again."""
        waiting, noted = cls(saved["most"]), len(saved["predictions"])
        rows: Any = import_batch(saved["rows"])
        require(saved["cells"].count(None) == len(rows or ()), "a waiting row is missing")
        require(not noted or saved["notes"].shape == (noted, note_size), "a note is missing")
        said = zip(saved["predictions"].tolist(), saved["notes"], strict=True)
        positions, nothing = itertools.count(), (0.0, np.empty(0))
        waiting.dropped = int(saved.get("dropped", 0))
        unknown = np.tile([-math.inf, math.nan, 1.0], (len(saved["ids"]), 1))
        extras = saved.get("since_label_weight", unknown).tolist()
        for id, cells, extra in zip(saved["ids"], saved["cells"], extras, strict=True):
            row, position = (rows, next(positions)) if cells is None else (cells, 0)
            prediction, note = next(said, nothing)
            issued = Issued(row, position, prediction, note, -1, waiting.added, *extra)
            waiting._append(import_id(id), issued)
        return waiting


def table_id(position: int) -> tuple[str, int]:
    return "olframe", position


def gathered(entries: Iterable[Issued]) -> Batch:
    """The rows of some entries that hold batches."""
    return concatenate(list(_runs(entries)))


def _runs(entries: Iterable[Any]) -> Iterator[Batch]:
    for _, run in itertools.groupby(entries, key=lambda it: id(it.row)):
        first, *rest = run
        positions = [it.position for it in (first, *rest)]
        yield first.row if len(first.row) == 1 else first.row.take(np.array(positions))


@attrs.define
class BlockQueue(DelayedFeedback):
    """A row whose turn comes before its label does is set aside among the waiting rows."""

    seen: int = 0
    """How many rows have been forecast."""
    predictions: Array = attrs.Factory(lambda: np.empty(0))
    """Those issued for the rows in the queue."""
    waiting: WaitingRows | None = None
    """None to forget a row that has no label."""

    def schedule(self, player: Player, batch: Batch, **options: Any) -> tuple[Pass, Array | None]:
        # Only rows in blocks keep their notes.
        if self.waiting and batch.block is None and np.isnan(batch.y).any():
            batch = attrs.evolve(batch, block=self.seen + np.arange(len(batch)))
        self.seen += len(batch)
        return super().schedule(player, batch, **options)

    def keep(self, current: Pass, steps_taken: int) -> None:
        predictions = np.append(self.predictions, current.predictions[len(self) :])
        super().keep(current, steps_taken)
        leaving = len(current.batch) - len(self)
        self._set_aside(current.batch, predictions, current.notes, leaving)
        self.predictions = predictions[leaving:]

    def flush(self, player: Player) -> None:
        if self.rows is not None and self.notes is not None:
            self._set_aside(self.rows, self.predictions, self.notes, len(self))
        self.predictions = np.empty(0)
        super().flush(player)

    def holds(self, positions: Array) -> Array:
        return positions >= self.seen - len(self)

    def label(self, positions: Array, labels: Array, weights: Array) -> None:
        """Give labels to rows in the queue, which are learned in their turn."""
        if self.rows is not None and len(positions):
            self.rows = labelled(self.rows, positions - (self.seen - len(self)), labels, weights)

    def export(self, note_size: int) -> dict[str, Any]:
        rows = None if self.rows is None else export_batch(self.rows)
        return {
            "seen": self.seen,
            "rows": rows,
            "predictions": self.predictions,
            "notes": None if self.notes is None else fitted(self.notes, note_size),
        }

    @classmethod
    def restore(cls, saved: dict[str, Any], delay: int, note_size: int) -> "BlockQueue":
        queue = cls(delay, import_batch(saved["rows"]), saved["notes"])
        queue.seen, queue.predictions = saved["seen"], saved["predictions"]
        shape = (0, note_size) if queue.notes is None else queue.notes.shape
        fits = shape == (len(queue), note_size) and len(queue.predictions) == len(queue)
        require(fits and len(queue) <= queue.seen, "the rows held back do not fit their notes")
        return queue

    def _set_aside(self, batch: Batch, predictions: Array, notes: Array, leaving: int) -> None:
        places = np.flatnonzero(np.isnan(batch.y[:leaving]))
        if self.waiting and len(places):
            positions, rows = self.seen - len(batch) + places, batch.take(places)
            self.waiting.add_table(positions, rows, predictions[places], notes[places])


def labelled(
    batch: Batch, places: Array | slice, labels: Sequence[float] | Array, weights: Any
) -> Batch:
    y = batch.y.copy()
    weight = np.ones(len(y)) if batch.weight is None else batch.weight.copy()
    y[places], weight[places] = labels, weights
    return attrs.evolve(batch, y=y, weight=weight)
