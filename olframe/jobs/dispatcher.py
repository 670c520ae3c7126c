"""From a table's pages to the forecaster, and back."""

import attrs
import numpy as np

from olframe.data.blocks import BlockCounter
from olframe.data.reader import Rows
from olframe.data.series import Key, Runs, with_room
from olframe.errors import RowError, UnsuitableError
from olframe.geometry.vectors import Array
from olframe.jobs.history import Update, cases_of
from olframe.jobs.job import Job
from olframe.jobs.ledger import Ledger, LedgerRows, fingerprints
from olframe.jobs.series import EarlierRows, Forecasts
from olframe.model.forecaster import Cases
from olframe.registry.specs import describe


def forecast(job: Job, rows: Rows, cases: Cases, places: Array, *how: bool) -> tuple[Array, Array]:
    """The `cases` lie at these `places` of a page, so that a row is refused by its number."""
    group = job.group
    try:
        return group.forecast(cases, *how)
    except RowError as error:
        column = None if error.column is None else group.schema.features.names([error.column])[0]
        raise rows.page.refusal(places[error.row], column, error.problem) from None
    except UnsuitableError as reason:
        learner = describe(group.settings.learner)
        raise UnsuitableError(f"{learner} cannot grow to fit {rows.page.file}: {reason}") from None


def predicted(job: Job, rows: Rows, weighed: bool) -> Forecasts:
    """By the kept models, which stay as they are."""
    everyone, weighed = np.ones(len(rows.batch), bool), weighed and job.group.schema.experts
    cases = Cases(rows.series, rows.batch, rows.by_level)
    issued = forecast(job, rows, cases, np.flatnonzero(everyone), weighed, False)
    return Forecasts(rows.batch.y, *issued, everyone)


class Dispatcher:
    """Plays each page's new rows, and gives the known ones what was issued for them then."""

    def __init__(self, job: Job, update: Update, weighed: bool, records: bool) -> None:
        """Unless it `records`, the rows go in no ledger."""
        self.job, self.records = job, records
        self.weighed = weighed and job.group.schema.experts
        self._earlier = {
            key: EarlierRows(ledger, keeps_labels=key not in update.relearn)
            for key, ledger in job.ledgers.items()
        }
        starts = [update.starts.get(key, ledger.count) for key, ledger in job.ledgers.items()]
        self._numbers = {key: number for number, key in enumerate(job.ledgers)}
        job.group.forget(update.relearn)
        job.ledgers = {key: it for key, it in job.ledgers.items() if key not in update.relearn}
        ledgers = [job.ledgers.get(key) or Ledger() for key in self._numbers]
        self._positions = np.array(starts, np.int64)
        self._played_until = np.array([it.last_key for it in ledgers], complex)
        self._blocks = BlockCounter()
        self._blocks.ticks = np.array([it.tick for it in ledgers], np.int64)
        self._blocks.values = np.array([it.block_value for it in ledgers], object)
        self._recorded: set[Key] = set()

    def play(self, rows: Rows) -> Forecasts:
        group, numbers = self.job.group, rows.series.numbered(self._numbers)
        width = 1 + rows.batch.x.shape[1] if self.weighed else 0
        out, cases = Forecasts.empty(rows.batch.y, group, width), cases_of(rows)
        out.weights[rows.blank, :, 1:] = 0
        keys, fresh = self._keys(rows, numbers), np.ones(len(numbers), bool)
        if self._earlier:
            self._played_until = with_room(self._played_until, len(self._numbers), -np.inf)
            fresh = (keys > self._played_until[numbers]) & ~group.is_too_late(cases)
        ticks, played = self._ticks(rows, numbers, fresh), np.flatnonzero(fresh & ~rows.blank)
        if len(played):
            cases, options = cases.take(played), group.schema.options
            if cases.moments is None and (options.block or group.settings.delay):
                blocks = ticks[played] // options.block_rows
                cases = cases._replace(batch=attrs.evolve(cases.batch, block=blocks))
            issued = forecast(self.job, rows, cases, played, self.weighed, True)
            (out.predictions[played], out.weights[played]), out.new[played] = issued, True
        for key in rows.series.keys() & self._earlier.keys() if self._earlier else ():
            positions = rows.series[key]
            keyless = rows.blank[positions] & (rows.keys is None)
            self._earlier[key].repeat(out, positions, keys[positions], fresh[positions], keyless)
        if self.records and len(played):
            self._record(rows, cases, played, keys[played], ticks[played], out)
        return out

    def _keys(self, rows: Rows, numbers: Array) -> Array:
        """Without times, a row is known by its position among those that are not blank."""
        if rows.keys is not None:
            return rows.keys
        self._positions = with_room(self._positions, len(self._numbers), 0)
        return 1.0 * Runs(numbers).sums(~rows.blank, self._positions) - ~rows.blank

    def _ticks(self, rows: Rows, numbers: Array, fresh: Array) -> Array:
        ticks, group = np.zeros(len(numbers), np.int64), self.job.group
        if self.records or group.schema.options.block or group.settings.delay:
            column = None if rows.blocks is None else rows.blocks.filter(fresh)
            ticks[fresh] = self._blocks.advance(numbers[fresh], column)
        return ticks

    def _record(
        self, rows: Rows, cases: Cases, played: Array, keys: Array, ticks: Array, out: Forecasts
    ) -> None:
        prints = fingerprints(cases.batch, self.job.group.schema.experts)
        labels, opens = cases.batch.y.copy(), np.zeros(len(played), bool)
        runs = Runs(cases.series.codes)
        columns = keys, prints, labels, opens, out.predictions[played], out.weights[played]
        entries = LedgerRows(*(column[runs.order] for column in columns))
        lasts = np.arange(len(played))[runs.order][runs.stops - 1]
        values = [None] * len(lasts)
        if rows.blocks is not None:
            values = rows.blocks.take(played[lasts]).to_pylist()
        parts = runs.numbers, runs.starts, runs.stops, ticks[lasts]
        for value, code, start, stop, tick in zip(
            values, *map(np.ndarray.tolist, parts), strict=True
        ):
            key = cases.series.names[code]
            ledger = self.job.ledgers.get(key) or self.job.ledgers.setdefault(key, Ledger())
            is_first = key not in self._recorded
            entries.opens[start] = is_first and (rows.keys is None or not ledger.count)
            ledger.tick, ledger.block_value = tick, value
            ledger.add(LedgerRows(*(column[start:stop] for column in entries)))
            self._recorded.add(key)
