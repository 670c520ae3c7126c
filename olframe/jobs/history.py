"""Bringing a saved job up to date with a file, before any new row is played."""

import attrs
import numpy as np

from olframe.errors import InputError
from olframe.jobs.job import Job
from olframe.jobs.lane import take
from olframe.jobs.ledger import fingerprints
from olframe.jobs.reading import Reader
from olframe.jobs.survey import Survey


@attrs.define
class Update:
    """What a file says about the rows that a job has seen."""

    starts: dict[str, int] = attrs.Factory(dict)
    """For a series without times, the position of the file's first row."""
    relearn: set[str] = attrs.Factory(set)
    labelled: int = 0
    """Waiting forecasts that got their labels."""
    changed: int = 0
    older_changed: bool = False
    """Whether rows changed that the ledger no longer holds one by one."""
    other_features: int = 0


def catch_up(job: Job, reader: Reader, ignore_revisions: bool) -> Update:
    """Learn the labels that were awaited, and find the series that must be learned again."""
    update = Update()
    for name, survey in _surveys(job, reader).items():
        series = job.series[name]
        where = reader.file.name + (f", series {name!r}," if name else "")
        if survey.tangled:
            raise InputError(
                f"{where} repeats rows that were learned before, but not as one unbroken run: "
                "remove them, or start a state file with --time so that rows are known by their "
                "times. If they really are new observations, give --all-new"
            )
        places, labels, weights, numbers = survey.arrivals()
        awaited = series.lanes[0].backlog.accepts(series.ledger.older_rows + places)
        survey.count_changes(numbers[~awaited])
        update.starts[name] = survey.start or 0
        update.labelled += int(awaited.sum())
        update.changed += survey.changed
        update.older_changed |= survey.older_changed
        update.other_features += survey.other_features
        if ignore_revisions or not (survey.changed or survey.older_changed):
            series.label(places[awaited], labels[awaited], weights[awaited])
        elif survey.holds_history:
            update.relearn.add(name)
        else:
            rows = f"{survey.changed:,} of the rows" if survey.changed else "some old rows"
            first = f" (first in row {survey.first_changed})" if survey.changed else ""
            raise InputError(
                f"{where} revises or adds to {rows} already learned{first}, but does not hold the "
                "whole history to relearn from: give a file that does, or --ignore-revisions to "
                "keep what was learned"
            )
    return update


def _surveys(job: Job, reader: Reader) -> dict[str, Survey]:
    surveys: dict[str, Survey] = {}
    for rows in reader:
        for name in rows.series.keys() & job.series.keys():
            ledger, positions = job.series[name].ledger, rows.series[name]
            positions = positions[~rows.blank[positions]]
            if rows.times is not None:
                positions = positions[rows.times[positions] <= ledger.last_key]
            if not len(positions):
                continue
            if name not in surveys:
                surveys[name] = Survey(ledger, timed=rows.times is not None)
            batch = take(rows.batch, positions)
            surveys[name].add(
                None if rows.times is None else rows.times[positions],
                fingerprints(batch, job.settings.experts),
                batch.y,
                np.ones(len(batch)) if batch.weight is None else batch.weight,
                rows.page.rows[positions],
            )
        if len(surveys) == len(job.series) and all(each.complete for each in surveys.values()):
            break
    for survey in surveys.values():
        survey.finish()
    return dict(sorted(surveys.items()))
