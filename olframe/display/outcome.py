"""The summary of `aggregate` and `learn`."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np
from rich.table import Table

from olframe.comparators.baselines import UNIFORM
from olframe.data.series import series_name
from olframe.display.activity import working
from olframe.display.text import console, grid, plain
from olframe.geometry.vectors import Array
from olframe.jobs.outcome import Outcome
from olframe.registry.specs import describe
from olframe.report import scorecard
from olframe.report.recent import fanned, middle
from olframe.report.text import number

SHOWN_COEFFICIENTS = 12
SHOWN_SERIES = 5


def print_outcome(outcome: Outcome, stderr: bool = False) -> None:
    out, run, group, board = console(stderr), outcome.result, outcome.group, outcome.scoreboard
    series = f" in {len(board.series):,} series" if group.schema.options.by else ""
    rows = "1 row" if run.rounds == 1 else f"{run.rounds:,} rows"
    title = f"{run.learner} on {run.env}: {rows}{series}"
    with working("writing the summary"):
        cards = [grid(card.rows, card.header) for card in _cards(outcome) if card]
        tables = [*cards, _measured(outcome), *_coefficients(outcome)]
    if board.verdict:
        out.print(plain(str(board.verdict), "bold"), soft_wrap=True)
    loss = describe(group.settings.loss)
    out.print(plain(f"{title}, {loss} loss", "" if board.verdict else "bold"), soft_wrap=True)
    for remark in board.verdict.remarks if board.verdict else board.premises():
        out.print(plain(remark, "dim"), soft_wrap=True)
    for table in filter(None, tables):
        out.print()
        out.print(table)
    notes = outcome.notes() + [f"{name} is left out: {why}" for name, why in run.absent.items()]
    if "regret" in board.final:
        notes.insert(0, f"regret against the best convex mix: {number(board.final['regret'])}")
    if len(board.series) > SHOWN_SERIES:
        notes.insert(0, f"only some of the {len(board.series):,} series are shown: --json has all")
    if notes:
        out.print()
    for note in notes:
        out.print(plain(note, "dim"), soft_wrap=True)


def _cards(outcome: Outcome) -> Iterator[scorecard.Card | None]:
    learner, final = outcome.result.learner, outcome.scoreboard.final
    if not (verdict := outcome.scoreboard.verdict):
        yield scorecard.forecasters({learner: final}, final) if final else None
        yield scorecard.quantiles(final)
        return
    rivals = scorecard.rivals_shown(verdict.rivals, list(verdict.experts))
    own = {f"{learner} (learner)" if learner in rivals else learner: verdict.own}
    yield scorecard.forecasters(own | rivals, final, verdict.score, verdict.rivals[UNIFORM])
    yield scorecard.quantiles(final)
    for kind, parts in ("horizon", verdict.by_horizon), ("series", verdict.by_series):
        yield scorecard.parts(kind, parts, verdict.title, SHOWN_SERIES) if len(parts) > 1 else None


def _measured(outcome: Outcome) -> Table | None:
    """The series of the meters that the user asked for, with a column for each model."""
    shown = dict(list(outcome.measured.items())[:SHOWN_SERIES])
    names = dict.fromkeys(name for final in shown.values() for name in final)
    rows = [
        [name, *(number(it[name]) if name in it else "" for it in shown.values())] for name in names
    ]
    return grid(rows, ["meter", *shown]) if rows else None


def _coefficients(outcome: Outcome) -> Iterator[Table]:
    """A table for each of the first series; or one for all, of experts at the middle level."""
    group, keys = outcome.group, list(itertools.islice(outcome.scoreboard.series, SHOWN_SERIES))
    heading = "weight" if group.schema.experts else "coefficient"
    if group.schema.experts and len(keys) > 1:
        level, width = middle(group.quantiles), group.schema.features.width
        by_series = [outcome.largest_coefficients(key, width) for key in keys]
        values = {name: np.array([it[name][level] for it in by_series]) for name in by_series[0]}
        values = dict(sorted(values.items(), key=lambda item: -np.abs(item[1]).sum()))
        biases = np.array([group.biases(key)[level] for key in keys])
        heading += f" at q{group.quantiles[level]}" if group.quantiles else ""
        yield _table(values, {"(bias)": biases}, [heading, *map(series_name, keys)])
        return
    levels = fanned(group.quantiles) or [0]
    names = [f"q{group.quantiles[at]}" for at in levels] if group.quantiles else [heading]
    for key in keys:
        largest = outcome.largest_coefficients(key, SHOWN_COEFFICIENTS + 1)
        values = {name: it[levels] for name, it in largest.items()}
        biases = group.biases(key)[levels]
        if len(levels) > 1 and all((it == it[0]).all() for it in values.values()):
            # A band around one forecast has the same weights at every level.
            offsets = {
                f"(bias at {name})": it for name, it in zip(names, biases[:, None], strict=True)
            }
            values = {name: it[:1] for name, it in values.items()}
            yield _table(values, offsets, [series_name(key), heading])
        else:
            yield _table(values, {"(bias)": biases}, [series_name(key), *names])


def _table(values: Mapping[str, Array], biases: Mapping[str, Array], header: list[str]) -> Table:
    rows = [[name, *map(number, own)] for name, own in values.items()]
    if len(rows) > SHOWN_COEFFICIENTS:
        rows[SHOWN_COEFFICIENTS:] = [["…"]]
    rows += [[name, *map(number, own)] for name, own in biases.items() if own.any()]
    return grid(rows, header)
