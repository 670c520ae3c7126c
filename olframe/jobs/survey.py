"""A first reading of a table, which sets a series' rows against its ledger and changes nothing."""

import numpy as np

from olframe.geometry.vectors import Array
from olframe.jobs.ledger import HEAD_ROWS, Ledger, digest
from olframe.jobs.overlap import first_position

MOVED_ONE_IN = 4
"""The most rows whose times may have been corrected, against those that are found as they were."""


class Survey:
    """Call `add` for each page and then `finish`. A place indexes the ledger's recent rows."""

    def __init__(self, ledger: Ledger, timed: bool) -> None:
        self.ledger, self.timed = ledger, timed
        self.start: int | None = None
        """Without times, the position of the file's first row."""
        self.tangled = False
        """Without times, whether it repeats known rows in a way that cannot be followed."""
        self.changed = 0
        """Rows with a revised label, or that belong among the known rows and are not one."""
        self.first_changed = 0
        """The file's number for the first of them."""
        self.other_features = 0
        self.is_overtaken = False
        """Whether the table's last row is new, and yet earlier than the ledger's last."""
        self._inserted = 0
        self._arrivals = [(np.empty(0, np.int64), *np.empty((2, 0)), np.empty(0, np.int64))]
        self._found = np.zeros(len(ledger.recent.keys), bool)
        self._older = [[0, 0] for _ in ledger.older]
        self._held: list[tuple[Array, ...]] = []
        self._actuals: list[tuple[Array, ...]] = []
        self._rows_read = 0

    @property
    def complete(self) -> bool:
        """Whether the rest of the file can only be new."""
        return self.start is not None and self.start + self._rows_read >= self.ledger.count

    @property
    def holds_history(self) -> bool:
        """A few rows may be gone, if as many have turned up: their times were corrected."""
        older = zip(self._older, self.ledger.older, strict=True)
        gone = np.count_nonzero(~self._found & ~np.isnan(self.ledger.recent.labels))
        moved = min(self._inserted, np.count_nonzero(self._found) / MOVED_ONE_IN)
        return bool(gone <= moved) and all(rows >= stretch.rows for (rows, _), stretch in older)

    @property
    def older_changed(self) -> bool:
        return any(
            rows >= stretch.rows and (rows, total % 2**64) != (stretch.rows, stretch.digest)
            for (rows, total), stretch in zip(self._older, self.ledger.older, strict=True)
        )

    def arrivals(self) -> list[Array]:
        """The places, labels, sample weights and numbers of the rows that have got a label."""
        return [np.concatenate(column) for column in zip(*self._arrivals, strict=True)]

    def add(self, keys: Array | None, *columns: Array) -> None:
        """Take some rows' keys, fingerprints, labels, sample weights and numbers in the file."""
        if keys is not None:
            self._compare(keys, *columns)
            return
        self._held.append(columns)
        held = sum(len(part[0]) for part in self._held)
        if self.start is not None or held >= max(len(self._found), HEAD_ROWS):
            self._compare_held()

    def finish(self) -> None:
        if self._held:
            self._compare_held()
        if self._actuals:
            self._share_actuals()
        if not self.timed:
            touched = zip(self._older, self.ledger.older, strict=True)
            self.tangled |= any(
                0 < rows < stretch.rows and stretch.first_key != self.start
                for (rows, _), stretch in touched
            )

    def count_changes(self, numbers: Array) -> None:
        if len(numbers):
            self.changed += len(numbers)
            self.first_changed = self.first_changed or int(numbers[0])

    def _share_actuals(self) -> None:
        """Forecasts of earlier origins need not be in the table to get the actual of their time."""
        recent, (times, *columns) = (
            self.ledger.recent,
            map(np.concatenate, zip(*self._actuals, strict=True)),
        )
        places = np.flatnonzero(
            ~self._found & np.isnan(recent.labels) & np.isin(recent.keys.imag, times)
        )
        order = np.argsort(times, kind="stable")
        sources = order[np.searchsorted(times[order], recent.keys.imag[places])]
        labels, weights, numbers = (column[sources] for column in columns)
        self._arrivals.append((places, labels, weights, numbers))

    def _compare_held(self) -> None:
        prints, labels, *rest = map(np.concatenate, zip(*self._held, strict=True))
        if self.start is None:
            start = first_position(self.ledger, prints, labels)
            self.start, self.tangled = self.ledger.count if start is None else start, start is None
        keys = self.start + self._rows_read + np.arange(len(prints), dtype=float)
        self._held, self._rows_read = [], self._rows_read + len(prints)
        self._compare(keys, prints, labels, *rest)

    def _compare(
        self, keys: Array, prints: Array, labels: Array, weights: Array, numbers: Array
    ) -> None:
        recent, older = self.ledger.recent, self.ledger.older
        bounds = np.searchsorted(keys, [*(stretch.first_key for stretch in older), recent.keys[0]])
        for stretch in np.flatnonzero(np.diff(bounds)):
            rows = slice(bounds[stretch], bounds[stretch + 1])
            self._older[stretch][0] += rows.stop - rows.start
            self._older[stretch][1] += digest(keys[rows], labels[rows])
        places = np.searchsorted(recent.keys, keys).clip(max=len(recent.keys) - 1)
        found, labelled = recent.keys[places] == keys, ~np.isnan(labels)
        self._found[places[found]] = True
        inserted = ~found & (keys <= self.ledger.last_key)
        inserted[bounds[0] : bounds[-1]] = False
        self._inserted += int(inserted.sum())
        self.is_overtaken = bool(inserted[-1])
        if np.iscomplexobj(keys):
            self._actuals.append(
                tuple(it[labelled] for it in (keys.imag, labels, weights, numbers))
            )
        was_labelled = ~np.isnan(recent.labels[places])
        arrived = found & labelled & ~was_labelled
        revised = found & was_labelled & ~_same(recent.labels[places], labels)
        altered = found & (recent.prints[places] != prints) & (prints != 0)
        had_no_forecasts = np.isnan(recent.issued[places]).all(axis=1)
        inserted |= altered & had_no_forecasts
        self.count_changes(numbers[inserted | revised])
        self.other_features += int(altered.sum())
        if not self.timed and (altered & revised).sum() > found.sum() / 10:
            self.tangled = True
        self._arrivals.append(
            (places[arrived], labels[arrived], weights[arrived], numbers[arrived])
        )


def _same(known: Array, labels: Array) -> Array:
    """A spreadsheet saves 15 digits, which is no revision."""
    return np.abs(known - labels) <= 1e-14 * np.abs(known)
