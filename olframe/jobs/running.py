"""One run of `aggregate` or `learn`, or of `predict`, over one file."""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import attrs

from olframe.errors import InputError, RowError
from olframe.files.atomic import locked, refuse_overwrites
from olframe.files.formats import open_data
from olframe.files.libsvm import LibsvmFile
from olframe.files.table import Dialect, quoted
from olframe.jobs.history import Update, catch_up
from olframe.jobs.job import Job
from olframe.jobs.lane import take
from olframe.jobs.ledger import Ledger
from olframe.jobs.outcome import Outcome
from olframe.jobs.outputs import CoefficientsFile, RowFiles
from olframe.jobs.reading import Reader, Rows
from olframe.jobs.roles import Roles
from olframe.jobs.series import Forecasts, Visit
from olframe.run import Run
from olframe.specs import describe

SAVE_SECONDS = 30.0
SAVE_PATIENCE = 10
"""A long run saves every so many seconds, or every so many times what a save takes if longer."""


@attrs.frozen(kw_only=True)
class Request:
    """What belongs to one run, as opposed to the job's settings."""

    file: Path
    dialect: Dialect = attrs.Factory(Dialect)
    awake: Path | None = None
    state: Path | None = None
    predictions: Path | None = None
    weights: Path | None = None
    coefficients: Path | None = None
    out: Path | None = None
    all_new: bool = False
    ignore_revisions: bool = False

    def __attrs_post_init__(self) -> None:
        outputs = "state", "predictions", "weights", "coefficients"
        refuse_overwrites(
            {
                "the input": None if self.file == Path("-") else self.file,
                "the --awake file": self.awake,
            },
            {f"--{name}": getattr(self, name) for name in outputs},
        )
        if self.state is None and (self.all_new or self.ignore_revisions):
            raise InputError("--all-new and --ignore-revisions apply only with --state")

    @property
    def prints(self) -> bool:
        """Whether a CSV file goes to standard output."""
        return Path("-") in (self.predictions, self.weights, self.coefficients)


def run_job(request: Request, given: Mapping[str, Any], watchers: Sequence[Any] = ()) -> Outcome:
    """Forecast and learn a file's new rows. `given` has the settings that the user typed."""
    with ExitStack() as stack:
        if request.state:
            stack.enter_context(locked(request.state))
        job, update = Job.open(request.state, given), Update()
        if request.all_new and job.settings.time:
            raise InputError(
                "--all-new is for files without --time: a row's time says if it is new"
            )
        copy = None
        if job.series and not request.all_new:
            copy = stack.enter_context(_rereadable(request.file))
            with _reading(request, job, copy) as reader:
                update = catch_up(job, reader, request.ignore_revisions)
        reader = stack.enter_context(_reading(request, job, copy))
        files = RowFiles(stack, job, reader.roles, request.predictions, request.weights)
        coefficients = CoefficientsFile(stack, job, reader.roles, request.coefficients)
        outcome = Outcome(job, reader, update)
        visits = _Visits(request, job, reader, update, watchers)
        next_save = time.monotonic() + SAVE_SECONDS
        for rows in reader:
            forecasts = visits.play(rows)
            files.write(rows.page, forecasts)
            outcome.add(rows, forecasts)
            # Half-way through relearning, a ledger lacks forecasts that were issued.
            if request.state and not update.relearn and (began := time.monotonic()) >= next_save:
                job.save(request.state)
                next_save = time.monotonic() + max(
                    SAVE_SECONDS, SAVE_PATIENCE * (time.monotonic() - began)
                )
        if not (job.settings.block or job.settings.delay):
            visits.flush()
        # The state goes first: the files can be written again from it, and not it from them.
        if request.state:
            job.save(request.state)
        visits.flush()
        outcome.finish(visits.finish())
        coefficients.write()
    return outcome


def predict_file(request: Request, given: Mapping[str, Any]) -> Roles:
    """Forecast every row from a saved job, which stays as it is."""
    assert request.state is not None
    job = Job.load(request.state, given)
    for series in job.series.values():
        series.flush()
        series.ledger = Ledger()
    with ExitStack() as stack:
        reader = stack.enter_context(_reading(request, job, None, predicting=True))
        if request.weights and not job.settings.experts:
            raise InputError(f"{request.state} has no experts, so --weights does not apply")
        files = RowFiles(stack, job, reader.roles, request.predictions, request.weights)
        visits = _Visits(attrs.evolve(request, state=None), job, reader, Update(), ())
        for rows in reader:
            for name in sorted(rows.series.keys() - job.series.keys()):
                problem = f"{request.state} has learned no series {quoted(name)}"
                raise rows.page.refusal(rows.series[name][0], reader.roles.by, problem)
            files.write(rows.page, visits.play(rows))
        visits.finish()
    return reader.roles


class _Visits:
    """Deals a page's rows to their series, and puts the forecasts back in the file's order."""

    def __init__(
        self, request: Request, job: Job, reader: Reader, update: Update, watchers: Sequence[Any]
    ) -> None:
        self.job, self.reader, self.update, self.watchers = job, reader, update, watchers
        self.records = request.state is not None
        self.keeps_weights = job.settings.experts and any(
            (request.state, request.weights, request.out)
        )
        self.visits: dict[str, Visit] = {}

    def play(self, rows: Rows) -> Forecasts:
        width = 1 + rows.batch.x.shape[1] if self.keeps_weights else 0
        column = self.reader.roles.block
        blocks = rows.page.text(column) if column else None
        whole = Forecasts.empty(rows.batch.y, len(self.job.settings.quantiles) or 1, width)
        for name, positions in rows.series.items():
            try:
                part = self._visit(name).play(
                    take(rows.batch, positions),
                    None if rows.times is None else rows.times[positions],
                    None if blocks is None else blocks.take(positions),
                    rows.blank[positions],
                    width,
                )
            except RowError as error:
                names = self.job.vocabulary.features.names
                column = None if error.column is None else names([error.column])[0]
                raise rows.page.refusal(positions[error.row], column, error.problem) from None
            if len(rows.series) == 1:
                return part
            for everything, some in zip(whole, part, strict=True):
                everything[positions] = some
        return whole

    def flush(self) -> None:
        for visit in self.visits.values():
            visit.series.flush()

    def finish(self) -> list[Run]:
        return [lane.engine.finish() for it in self.visits.values() for lane in it.series.lanes]

    def _visit(self, name: str) -> Visit:
        if name not in self.visits:
            job, known = self.job, self.job.series.get(name)
            series = job.new_series() if known is None or name in self.update.relearn else known
            earlier = (known or series).ledger
            start = self.update.starts.get(name, earlier.count)
            for lane in series.lanes:
                shown = self.watchers if lane is series.lanes[0] and not self.visits else ()
                lane.start(
                    describe(job.settings.learner), self.reader.file.name, self.keeps_weights, shown
                )
            job.series[name] = series
            self.visits[name] = Visit(series, job.settings, self.records, earlier, start)
        return self.visits[name]


@contextmanager
def _reading(
    request: Request, job: Job, copy: Path | None, predicting: bool = False
) -> Iterator[Reader]:
    settings, features = job.settings, job.vocabulary.features
    expected = [settings.target] if settings.target else []
    expected += [*features.numbers, *features.categories] if predicting else []
    with ExitStack() as stack:
        if request.dialect.date_order and not (settings.time or predicting):
            raise InputError("--date-order applies to the --time column, and none is named")
        times = job.vocabulary.times
        times.date_order = request.dialect.date_order or times.date_order
        file = stack.enter_context(open_data(request.file, expected, request.dialect, copy))
        awake = None
        if request.awake and not settings.experts:
            raise InputError(f"{request.state} has no experts, so --awake does not apply")
        if request.awake:
            dialect = attrs.evolve(request.dialect, sheet=None)
            levels = stack.enter_context(open_data(request.awake, (), dialect))
            if isinstance(levels, LibsvmFile):
                raise InputError(f"{levels.name} must be a table with a column for each expert")
            awake = levels
        yield Reader(file, settings, job.vocabulary, predicting=predicting, awake=awake)


@contextmanager
def _rereadable(path: Path) -> Iterator[Path | None]:
    """A copy of a pipe, since a resumed job reads its input twice."""
    if str(path) != "-" and not path.is_fifo():
        yield None
        return
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        pipe = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        copy = Path(folder, "input")
        try:
            with copy.open("wb") as sink:
                shutil.copyfileobj(pipe, sink)
        except OSError as error:
            raise InputError(f"cannot keep a copy of the input in {folder}: {error}") from error
        yield copy
