"""What a series has seen and issued, so that no row is learned twice."""

from typing import Any, NamedTuple

import numpy as np

from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch
from olframe.state.damage import require

RECENT_ROWS = 2**18
RECENT_NUMBERS = 2**23
HEAD_ROWS = 32
"""An input that has left the recent rows is recognised by this many of its first."""


class LedgerRows(NamedTuple):
    """Rows, in order. A key is the row's `row_keys` or, without times, its position."""

    keys: Array
    prints: Array
    """A fingerprint of the features."""
    labels: Array
    opens: Array
    """Whether the row was the first that an input added."""
    issued: Array
    """By row, and by quantile or class."""
    weights: Array
    """By row and quantile: the bias, then each expert's weight."""


class OlderRows(NamedTuple):
    """What is left of the older rows of one input."""

    first_key: Any
    rows: int
    head: int
    digest: int


class Ledger:
    """The recent rows one by one, and a digest of the older ones, which keeps it bounded."""

    def __init__(self) -> None:
        self.older: list[OlderRows] = []
        self.count = 0
        self.last_key: Any = -np.inf
        self._parts: list[LedgerRows] = []
        self._held = 0
        self.tick = -1
        """The last row played, counted in rows or, with `--block COL`, in runs of one value."""
        self.block_value: str | None = None

    @property
    def recent(self) -> LedgerRows:
        if len(self._parts) > 1:
            outputs, width = self._parts[-1].issued.shape[1], self._parts[-1].weights.shape[2]
            parts = [
                it._replace(
                    issued=with_classes(it.issued, outputs), weights=widened(it.weights, width)
                )
                for it in self._parts
            ]
            self._parts = [LedgerRows(*map(np.concatenate, zip(*parts, strict=True)))]
        return self._parts[0]

    @property
    def older_rows(self) -> int:
        return self.count - self._held

    def add(self, entries: LedgerRows) -> None:
        self._parts.append(entries)
        self.count, self._held = self.count + len(entries.keys), self._held + len(entries.keys)
        self.last_key = entries.keys[-1].item()
        if self._held > 2 * self._room():
            self._fold()

    def export(self) -> dict[str, Any]:
        self._fold()
        block = {"tick": self.tick, "block_value": self.block_value}
        return {
            "older": [[_exported(key), *rest] for key, *rest in self.older],
            **self.recent._asdict(),
            **block,
        }

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "Ledger":
        ledger = cls()
        ledger.older = [OlderRows(_imported(key), *rest) for key, *rest in saved["older"]]
        ledger.count = sum(stretch.rows for stretch in ledger.older)
        ledger.add(LedgerRows(*(saved[name] for name in LedgerRows._fields)))
        ledger.tick, ledger.block_value = int(saved["tick"]), saved["block_value"]
        return ledger

    def check(self, quantiles: int, outputs: int, width: int) -> None:
        rows = self.recent
        require(all(len(column) == len(rows.keys) for column in rows), "the ledger is ragged")
        require(rows.weights.shape[1] == quantiles, "the ledger lacks a quantile")
        require(quantiles <= rows.issued.shape[1] <= outputs, "the ledger has other forecasts")
        require(rows.weights.shape[2] <= 1 + width, "the ledger has too many experts")
        require((np.diff(rows.keys) > 0).all(), "the ledger is out of order")

    def _room(self) -> int:
        numbers = self._parts[-1].weights[0].size + self._parts[-1].issued.shape[1]
        return max(min(RECENT_ROWS, RECENT_NUMBERS // numbers), HEAD_ROWS)

    def _fold(self) -> None:
        leaving = self._held - self._room()
        if leaving <= 0:
            return
        rows = self.recent
        starts = [0, *(np.flatnonzero(rows.opens[1:leaving]) + 1)]
        for start, stop in zip(starts, [*starts[1:], leaving], strict=True):
            if rows.opens[start]:
                self.older.append(
                    OlderRows(rows.keys[start].item(), 0, head(rows.prints[start:]), 0)
                )
            last, added = self.older[-1], digest(rows.keys[start:stop], rows.labels[start:stop])
            total = (last.digest + added) % 2**64
            self.older[-1] = last._replace(rows=last.rows + int(stop - start), digest=total)
        self._parts = [LedgerRows(*(column[leaving:].copy() for column in rows))]
        self._held -= leaving


def _exported(key: Any) -> Any:
    return [key.real, key.imag] if isinstance(key, complex) else key


def _imported(key: Any) -> Any:
    return complex(*key) if isinstance(key, list) else key


def widened(weights: Array, width: int) -> Array:
    """Weights with a 0 for each expert that has joined since."""
    if weights.shape[2] == width:
        return weights
    return np.pad(weights, ((0, 0), (0, 0), (0, width - weights.shape[2])))


def with_classes(scores: Array, count: int) -> Array:
    """Forecasts with the score −∞, and so the probability 0, for each class that has come since."""
    if scores.shape[1] == count:
        return scores
    return np.pad(scores, ((0, 0), (0, count - scores.shape[1])), constant_values=-np.inf)


def fingerprints(batch: Batch, zeros_count: bool) -> Array:
    """A hash of each row's features, to which a missing one adds nothing."""
    x = batch.x
    values, columns = (x.data, x.indices) if batch.sparse else (x, np.arange(x.shape[1]))
    hashes = _mixed(values, _mixed(columns.astype(float), np.uint64(1)))
    hashes *= (values == values) if zeros_count else (np.abs(values) > 0)
    if not batch.sparse:
        return hashes.sum(axis=1)
    return np.diff(np.append(np.uint64(0), np.cumsum(hashes))[x.indptr])


def row_hashes(prints: Array, labels: Array) -> Array:
    return _mixed(np.where(np.isnan(labels), np.inf, labels), prints)


def head(prints: Array) -> int:
    first = prints[:HEAD_ROWS]
    return int(_mixed(np.arange(len(first), dtype=float), first).sum())


def digest(keys: Array, labels: Array) -> int:
    """A hash of some rows' keys and labels. Those of two sets of rows add up, modulo 2⁶⁴."""
    return int(row_hashes(_mixed(keys.real + np.pi * keys.imag, np.uint64(1)), labels).sum())


def _mixed(values: Array, salt: Any) -> Array:
    bits = (values + 0.0).view(np.uint64) + salt
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's
        bits ^= bits >> np.uint64(31)
        bits *= np.uint64(multiplier)
    return bits
