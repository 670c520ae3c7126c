"""A panel's rows, from their forecast until they are learned."""

import functools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from olframe.engine.classwise import fitted
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch, concatenate
from olframe.state.batches import export_batch, import_batch
from olframe.state.damage import require

MOST_NUMBERS = 2**25
"""How many numbers the rows without a label may hold. Past that, the oldest stop waiting."""
_COLUMNS = "series", "serials", "times", "origins", "due"


@attrs.define(eq=False, slots=False)
class Backlog:
    """In the order of their forecasts. Where blocks are counted, so are the three times."""

    batch: Batch
    series: Array
    serials: Array
    """Each row's position among those that tables have given its series."""
    times: Array
    origins: Array
    due: Array
    """The first origin that may know the label; −∞ if it is learned as soon as it is there."""
    by_level: Array | None = None
    notes: dict[str, Array] = attrs.Factory(dict)
    """What each part of the forecaster wrote of each row, when it was forecast."""

    def __len__(self) -> int:
        return len(self.batch)

    def note(self, name: str, size: int) -> Array:
        """A part's notes, which it may write to. They begin as 0, as do a new class's."""
        if name not in self.notes:
            self.notes[name] = np.zeros((len(self), size))
        self.notes[name] = fitted(self.notes[name], size)
        return self.notes[name]

    def forecasts(self, level: int) -> Batch:
        """The rows that one level's learner sees."""
        if self.by_level is None:
            return self.batch
        return attrs.evolve(self.batch, x=self.by_level[:, level])

    @property
    def labels(self) -> Array:
        """NaN for a row that counts for nothing."""
        weight = self.batch.weight
        return self.batch.y if weight is None else np.where(weight > 0, self.batch.y, np.nan)

    def heard(self) -> Array:
        """The forecasts of the experts awake, by row, level and expert."""
        x = self.batch.x[:, None] if self.by_level is None else self.by_level
        awake = self.batch.awake
        return x if awake is None else np.where(awake[:, None] > 0, x, np.nan)

    def take(self, positions: Array) -> "Backlog | None":
        """A copy, which keeps no page in memory."""
        if not len(positions):
            return None
        columns = {name: getattr(self, name)[positions] for name in _COLUMNS}
        if self.by_level is not None:
            columns["by_level"] = self.by_level[positions]
        notes = {name: it[positions] for name, it in self.notes.items()}
        return Backlog(concatenate([self.batch.take(positions)]), notes=notes, **columns)

    def widened(self, experts: int) -> "Backlog":
        """Those who have joined since the rows were forecast were asleep."""
        if not (joined := experts - self.batch.x.shape[1]):
            return self
        by_level = self.by_level
        if by_level is not None:
            by_level = np.pad(by_level, ((0, 0), (0, 0), (0, joined)), constant_values=np.nan)
        batch = concatenate([self.batch, Batch(np.empty((0, experts)))])
        return attrs.evolve(self, batch=batch, by_level=by_level)

    def before(self, new: "Backlog") -> "Backlog":
        columns = {name: np.append(getattr(self, name), getattr(new, name)) for name in _COLUMNS}
        if new.by_level is not None:
            by_level: Any = self.widened(new.by_level.shape[2]).by_level
            columns["by_level"] = np.concatenate([by_level, new.by_level])
        notes = {name: np.pad(it, ((0, len(new)), (0, 0))) for name, it in self.notes.items()}
        return Backlog(concatenate([self.batch, new.batch]), notes=notes, **columns)

    def without(self, learned: Array) -> "Backlog | None":
        waits = np.ones(len(self), bool)
        waits[learned] = False
        x = self.batch.x.data if self.batch.sparse else self.batch.x
        arrays = [x if self.by_level is None else self.by_level, self.due, *self.notes.values()]
        room = MOST_NUMBERS * len(self) // sum(it.size for it in arrays)
        unlabelled = np.flatnonzero(waits & np.isnan(self.batch.y))
        waits[unlabelled[: max(len(unlabelled) - room, 0)]] = False
        return self.take(np.flatnonzero(waits))

    def places(self, series: int, serials: Array) -> Array:
        """Where some rows of a series wait, and −1 for those that do not."""
        return np.array([self._places.get((series, it), -1) for it in serials.tolist()], int)

    def label(self, places: Array, labels: Array, weights: Array) -> None:
        if self.batch.weight is None:
            self.batch = attrs.evolve(self.batch, weight=np.ones(len(self)))
        assert self.batch.weight is not None
        self.batch.y[places], self.batch.weight[places] = labels, weights

    def export(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False) | {"batch": export_batch(self.batch)}

    @classmethod
    def restore(cls, saved: Mapping[str, Any], series: int, levels: int) -> "Backlog":
        rows = cls(**{**saved, "batch": import_batch(saved["batch"])})
        shapes = {getattr(rows, name).shape for name in _COLUMNS}
        shapes |= {notes.shape[:-1] for notes in rows.notes.values()}
        require(shapes == {(len(rows),)}, "the rows that wait are ragged")
        require(((rows.series >= 0) & (rows.series < series)).all(), "a row waits in no series")
        whole = len(rows), levels, rows.batch.x.shape[1]
        require(rows.by_level is None or rows.by_level.shape == whole, "a row lacks a level")
        return rows

    @functools.cached_property
    def _places(self) -> dict[tuple[int, int], int]:
        rows = zip(self.series.tolist(), self.serials.tolist(), strict=True)
        return {row: place for place, row in enumerate(rows)}
