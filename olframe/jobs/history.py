"""Bringing a saved job up to date with a table, before any new row is played."""

import datetime

import attrs
import numpy as np

from olframe.announcements import phase
from olframe.data.reader import Reader, Rows
from olframe.data.series import Key, series_name
from olframe.errors import InputError
from olframe.jobs.job import Job
from olframe.jobs.ledger import Ledger, fingerprints
from olframe.jobs.survey import Survey
from olframe.model.forecaster import Cases, Moments


@attrs.define
class Update:
    """What a table says about the rows that a job has seen."""

    starts: dict[Key, int] = attrs.Factory(dict)
    """For a series without times, the position of the table's first row."""
    relearn: set[Key] = attrs.Factory(set)
    labelled: int = 0
    """Waiting forecasts that got their labels."""
    changed: int = 0
    older_changed: bool = False
    """Whether rows changed that the ledger no longer holds one by one."""
    other_features: int = 0


def cases_of(rows: Rows) -> Cases:
    moments = None
    if rows.timing.due is not None and rows.times is not None:
        moments = Moments(rows.times, rows.origins, rows.timing.due)
    return Cases(rows.series, rows.batch, rows.by_level, moments)


@phase("setting the table against the state")
def catch_up(job: Job, reader: Reader, ignore_revisions: bool) -> Update:
    """Learn the labels that were awaited, and find the series that must be learned again."""
    update, group, arrivals = Update(), job.group, {}
    surveys, too_late = _surveys(job, reader)
    for key, survey in surveys.items():
        if survey.tangled:
            raise InputError(
                f"{_where(reader, key)} repeats rows that were learned before, but not as one "
                "unbroken run: remove them, or start a state file with --time so that rows are "
                "known by their times. If they really are new observations, give --all-new"
            )
        places, labels, weights, numbers = survey.arrivals()
        awaited = group.awaits(key, survey.ledger.older_rows + places)
        arrivals[key] = places[awaited], labels[awaited], weights[awaited]
        survey.count_changes(np.append(numbers[~awaited], too_late.get(key, [])))
        update.starts[key] = survey.start or 0
        update.labelled += int(awaited.sum())
        update.changed += survey.changed
        update.older_changed |= survey.older_changed
        update.other_features += survey.other_features
    may_relearn = not (ignore_revisions or job.learned_elsewhere)
    revised = {key: it for key, it in surveys.items() if it.changed or it.older_changed}
    whole = {key for key, survey in surveys.items() if survey.holds_history and may_relearn}
    update.relearn = whole & revised.keys()
    if group.settings.pool:  # What one series taught, they all have learned.
        joining = [rows for key, rows in too_late.items() if rows and key not in job.ledgers]
        update.changed += sum(map(len, joining))
        update.relearn = whole if (revised or joining) and whole >= job.ledgers.keys() else set()
        if joining and not (update.relearn or ignore_revisions):
            raise InputError(
                f"{reader.name}, row {joining[0][0]}: a new series has forecasts from before "
                "actuals that the pool has learned. Give the whole history of every series to "
                "relearn from, or --ignore-revisions to leave those rows out"
            )
    for key, survey in surveys.items():
        if key in update.relearn:
            continue
        if survey.is_overtaken:
            raise InputError(
                f"{_where(reader, key)} ends in rows that are new, and earlier than a row that the "
                f"state has seen, whose time is {_time(job, survey.ledger.last_key.real)}. If that "
                "time was a mistake, give the whole history with it corrected, or start another "
                "state file"
            )
        if key in revised and not ignore_revisions:
            raise _lacking_history(_where(reader, key), survey, bool(job.learned_elsewhere))
        if len(places := arrivals[key][0]):
            group.label(key, survey.ledger.older_rows + places, *arrivals[key][1:])
            survey.ledger.recent.labels[places] = arrivals[key][1]
    return update


def _where(reader: Reader, key: Key) -> str:
    return reader.name + (f", series {series_name(key)!r}," if key else "")


def _lacking_history(where: str, survey: Survey, learned_elsewhere: bool) -> InputError:
    rows = f"{survey.changed:,} of the rows" if survey.changed else "some old rows"
    first = f" (first in row {survey.first_changed})" if survey.changed else ""
    lack = "does not hold the whole history to relearn from: give a file that does"
    if learned_elsewhere:
        lack = "relearning would lose the rows that Python taught the model: start another state"
    return InputError(
        f"{where} revises or adds to {rows} already learned{first}, but {lack}, or "
        "--ignore-revisions to keep what was learned"
    )


def _time(job: Job, key: float) -> str:
    if job.group.schema.times.numeric:
        return f"{key:.15g}"
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=key)
    return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def _surveys(job: Job, reader: Reader) -> tuple[dict[Key, Survey], dict[Key, list[int]]]:
    """And the numbers of the new rows whose forecasts would know labels that they must not."""
    surveys, too_late = dict[Key, Survey](), dict[Key, list[int]]()
    for rows in reader:
        prints = fingerprints(rows.batch, job.group.schema.experts)
        weights = np.ones(len(prints)) if rows.batch.weight is None else rows.batch.weight
        late = job.group.is_too_late(cases_of(rows)) & ~rows.blank
        for key, positions in rows.series.items():
            ledger = job.ledgers.get(key)
            if rows.keys is not None and late[positions].any():
                is_new = rows.keys[positions] > (ledger or Ledger()).last_key
                numbers = rows.page.rows[positions[late[positions] & is_new]]
                too_late.setdefault(key, []).extend(numbers)
            if ledger is None:
                continue
            counts = ~rows.blank[positions]
            if rows.keys is not None and not counts.all():
                # A row that is blank matters only if it was not before.
                counts[~counts] = np.isin(rows.keys[positions[~counts]], ledger.recent.keys)
            if len(positions := positions[counts]):
                if key not in surveys:
                    surveys[key] = Survey(ledger, timed=rows.keys is not None)
                columns = prints, rows.batch.y, weights, rows.page.rows
                keys = None if rows.keys is None else rows.keys[positions]
                surveys[key].add(keys, *(column[positions] for column in columns))
        if len(surveys) == len(job.ledgers) and all(each.complete for each in surveys.values()):
            break
    for survey in surveys.values():
        survey.finish()
    return dict(sorted(surveys.items())), too_late
