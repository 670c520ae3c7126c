"""One run of `aggregate` or `learn`, or of `predict`, over one table."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs

from olframe import jit, report
from olframe.announcements import phase
from olframe.data.inputs import Input
from olframe.data.reader import Reader
from olframe.errors import InputError
from olframe.jobs.dispatcher import Dispatcher, predicted
from olframe.jobs.history import Update, catch_up
from olframe.jobs.job import Job
from olframe.jobs.outcome import Outcome
from olframe.jobs.outputs import RowOutputs, coefficients_output, write_coefficients
from olframe.jobs.reporting import JobReport
from olframe.jobs.sides import is_undecided, settle_sides
from olframe.model.forecaster import Forecaster
from olframe.model.stepping import Observers
from olframe.options import AGGREGATE, PREDICT, RunOptions, among, given_options, is_timed
from olframe.state.atomic import locked, refuse_overwrites

SAVE_SECONDS = 30.0
SAVE_PATIENCE = 10
"""A long run saves every so many seconds, or every so many times what a save takes if longer."""


@attrs.frozen
class Request:
    """A command, its table and its options, from the command line or from Python."""

    command: str
    data: Any
    """A path or a `Frame`."""
    given: Mapping[str, Any]
    run: RunOptions
    kept: bool = False
    """Whether Python takes the outputs and the models, which need their ledgers then too."""

    @classmethod
    def of(
        cls, command: str, data: Any, keywords: Mapping[str, Any], kept: bool = False
    ) -> "Request":
        given = given_options(command, keywords)
        request = cls(command, data, given, RunOptions(**among(RunOptions, given)), kept)
        run = request.run
        refuse_overwrites(request.inputs, run.outputs)
        if run.state is None and (run.all_new or run.ignore_revisions):
            raise InputError("--all-new and --ignore-revisions apply only with --state")
        return request

    @property
    def inputs(self) -> dict[str, Path | None]:
        named = {"the input": self.data, "the --awake file": self.run.awake}
        return {role: it for role, it in named.items() if isinstance(it, Path) and str(it) != "-"}

    @phase("reading the table")
    def opened(self, stack: ExitStack, job: Job, rereads: bool = False) -> list[Input]:
        """The table, and any table of awake levels."""
        schema = job.group.schema
        keeps_empty_rows = self.command == PREDICT and not schema.options.by
        inputs = [Input(self.data, schema.options, self.given, keeps_empty_rows)]
        if self.run.awake is not None:
            if not schema.experts:
                raise InputError(f"{self.run.state} has no experts, so --awake does not apply")
            options = attrs.evolve(schema.options, sheet=None)
            inputs.append(Input(self.run.awake, options, (), keeps_empty_rows))
        for each in map(stack.enter_context, inputs):
            if rereads:
                each.make_rereadable()
        return inputs

    @phase("reading the table")
    def reader(self, inputs: Sequence[Input], job: Job) -> Reader:
        group, (data, *awake) = job.group, (it.again() for it in inputs)
        loss = None if self.command == PREDICT else group.games[0].loss
        reader = Reader(data, group.schema, loss, next(iter(awake), None), settings=group.settings)
        job.take_levels(reader.pivoted.levels if reader.pivoted else (), self.given)
        return reader


def run_job(
    request: Request, subscribers: Sequence[Any] = (), displays: Sequence[Any] = ()
) -> Outcome:
    """Forecast and learn a table's new rows. `displays` are subscribers too."""
    run = request.run
    if run.out:
        report.claim(run.out, [*request.inputs.values(), *run.outputs.values()])
    with ExitStack() as stack:
        stack.enter_context(jit.interpreted(run.debug))
        if run.state:
            stack.enter_context(locked(run.state))
        job, reader = _job_and_reader(request, stack)
        group, update = job.group, _caught_up(job, reader, run)
        outcome, paths = Outcome(group, reader, update, run), (run.predictions, run.weights)
        outputs = RowOutputs(stack, group, reader, paths, request.kept)
        coefficients = coefficients_output(stack, group, reader.roles.by, run.coefficients, False)
        figures = JobReport(run.out, outcome) if run.out else None
        records = bool(run.state or request.kept)
        dispatcher = Dispatcher(job, update, bool(records or run.weights or run.out), records)
        followers = *subscribers, *displays, *([figures.paths] if figures else [])
        group.start(reader.name, Observers(run.meter, followers), records)
        due = time.monotonic() + SAVE_SECONDS
        for rows in reader:
            forecasts = dispatcher.play(rows)
            outputs.add(rows, forecasts)
            outcome.add(rows, forecasts)
            if figures:
                figures.add(rows, forecasts)
            # Half-way through relearning, a ledger lacks forecasts that were issued.
            if run.state and not update.relearn:
                due = _save_if_due(job, run.state, due)
        _end_table(job)
        # The state goes first: the files can be written again from it, and not it from them.
        if run.state:
            job.save(run.state)
        group.flush()
        outputs.finish()
        outcome.finish(group.finish())
        if coefficients.wanted:
            write_coefficients(coefficients, group)
    outcome.outputs = outputs
    if figures:
        outcome.page = figures.write()
    return outcome


def _job_and_reader(request: Request, stack: ExitStack) -> tuple[Job, Reader]:
    job, run = _job(request), request.run
    undecided = is_undecided(job)
    rereads = bool((job.ledgers and not run.all_new) or (undecided and run.state))
    inputs = request.opened(stack, job, rereads)
    reader = request.reader(inputs, job)
    if not undecided:
        return job, reader

    def teach(mirror: Job) -> None:
        own = request.reader(inputs, mirror)
        dispatcher = Dispatcher(mirror, _caught_up(mirror, own, run), weighed=True, records=True)
        mirror.group.start(own.name, Observers(), records=True)
        for rows in own:
            dispatcher.play(rows)
        _end_table(mirror)

    chosen = settle_sides(job, reader, lambda: _job(request), teach if run.state else None)
    return chosen, reader if chosen is job else request.reader(inputs, chosen)


def _caught_up(job: Job, reader: Reader, run: RunOptions) -> Update:
    surveys = job.ledgers and not run.all_new
    return catch_up(job, reader, run.ignore_revisions) if surveys else Update()


def _end_table(job: Job) -> None:
    """Learn the last labels, unless blocks or times hold them back for the next run."""
    options, settings = job.group.schema.options, job.group.settings
    if not (options.block or settings.delay or is_timed(options, settings)):
        job.group.flush()
    job.record()


def _job(request: Request) -> Job:
    state, experts = request.run.state, request.command == AGGREGATE
    if state and state.exists():
        job = Job.load(state, experts, request.given)
    else:
        job = Job.new(experts, request.given)
    if request.run.all_new and job.group.schema.options.time:
        raise InputError("--all-new is for files without --time: a row's time says if it is new")
    return job


def _save_if_due(job: Job, state: Path, due: float) -> float:
    """Return when the next save is due."""
    if (began := time.monotonic()) < due:
        return due
    job.save(state)
    ended = time.monotonic()
    return ended + max(SAVE_SECONDS, SAVE_PATIENCE * (ended - began))


def predict_table(request: Request) -> tuple[Forecaster, Reader, RowOutputs]:
    """Forecast every row from a saved state, which stays as it is."""
    if (state := request.run.state) is None:
        raise InputError("predict needs a --state")
    with ExitStack() as stack:
        stack.enter_context(jit.interpreted(request.run.debug))
        job = Job.load(state, None, request.given)
        group, paths = job.group, (request.run.predictions, request.run.weights)
        if not group.schema.features.width and not group.learned:
            raise InputError(f"{state} has learned nothing")
        if request.run.weights and not group.schema.experts:
            raise InputError(f"{state} has no experts, so --weights does not apply")
        group.flush()
        reader = request.reader(request.opened(stack, job), job)
        outputs = RowOutputs(stack, group, reader, paths, request.kept)
        for rows in reader:
            outputs.add(rows, predicted(job, rows, outputs.weights.wanted))
    return group, reader, outputs
