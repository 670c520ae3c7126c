"""A report's folder."""

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from olframe.announcements import phase
from olframe.errors import InputError
from olframe.report import labels, latex, tidy
from olframe.report.forecasts import ForecasterLoss, ForecastRecorder, Stretch
from olframe.report.record import Record, versions
from olframe.report.standings import leaderboards
from olframe.state.atomic import replacing, unwritable

PAGE, FIGURES, FIGURE_LIST = "report.html", "figures", ".drawn"
MARK = ".olframe-report"
"""Marks a folder in which the files with a report's names are a report's, and may be replaced."""


def claim(folder: Path, others: Iterable[Path | None] = ()) -> None:
    """Make the folder, unless a report there would replace a user's file or one of `others`."""
    own = [folder / name for name in (PAGE, FIGURES, *tidy.FILES.values())]
    taken = {path.resolve() for path in others if path}
    try:
        for path in own:
            if path.resolve() in taken or (path.exists() and not (folder / MARK).exists()):
                raise InputError(f"a report would overwrite {path}: give --out another folder")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARK).touch()
    except OSError as error:
        raise unwritable(folder, error) from error
    labels.load(folder)


def write(
    folder: str | os.PathLike[str],
    records: Sequence[Record],
    forecasts: Sequence[ForecastRecorder] = (),
    rank: str | None = None,
    more: Iterable[Any] = (),
) -> Path:
    """Write the CSV files, the figures and the page, and return the page's path.

    `rank` is the series by which learners are ranked. Labels set in the folder earlier still hold.
    `more` are further rows for the files, such as a verdict's.
    """
    claim(folder := Path(folder))
    facts = versions() | ({"rank": rank} if rank else {})
    standings = itertools.chain(*leaderboards(records, rank).values())
    rows = itertools.chain(
        itertools.starmap(tidy.Fact, facts.items()),
        *map(tidy.record_rows, records),
        *map(tidy.summary_rows, standings),
        *(recorder.stretches() for recorder in forecasts),
        *(recorder.mean_losses() for recorder in forecasts),
        more,
    )
    with phase("writing the report's CSV files"):
        tidy.write(folder, rows)
    return remake(folder)


@phase("drawing the report")
def remake(
    folder: str | os.PathLike[str],
    relabel: Sequence[str] | Mapping[str, str] = (),
    math: bool | None = None,
) -> Path:
    """Draw the page and the figures from the CSV files. New labels are kept for next time."""
    from olframe.report import page
    from olframe.report.opening import Opening

    facts = _facts(folder := Path(folder))
    stretches, losses = tidy.read(folder, Stretch), tidy.read(folder, ForecasterLoss)
    contents = page.Contents(
        tidy.read_records(folder), stretches, losses, facts, Opening.read(folder)
    )
    saved = labels.load(folder)
    if not isinstance(relabel, Mapping):
        relabel = dict(labels.split(setting, contents.names()) for setting in relabel)
    chosen = labels.Labels({**saved.given, **relabel}, saved.math if math is None else math)
    text, figures = page.compose(contents, chosen, FIGURES)
    if chosen != saved:
        chosen.save(folder)
    _replace_figures(folder / FIGURES, figures)
    with replacing(folder / PAGE) as scratch:
        scratch.write_text(text, "utf-8")
    return folder / PAGE


def latex_tables(folder: str | os.PathLike[str]) -> str:
    """The leaderboards, or the forecasters' mean losses, as LaTeX with the folder's labels."""
    rank, chosen = _facts(folder := Path(folder)).get("rank"), labels.load(folder)
    if losses := tidy.read(folder, ForecasterLoss):
        return "\n".join(latex.mean_losses(losses, chosen))
    boards = leaderboards(tidy.read_records(folder), rank)
    return "\n".join(line for it in boards.items() for line in latex.leaderboard(*it, chosen))


def _facts(folder: Path) -> dict[str, str]:
    if not (facts := dict(tidy.read(folder, tidy.Fact))):
        raise InputError(f"{folder} holds no report: make one with --out")
    return facts


def _replace_figures(folder: Path, figures: Mapping[str, bytes]) -> None:
    """Only figures of an earlier report are removed: users keep their own here too."""
    listing = folder / FIGURE_LIST
    try:
        folder.mkdir(exist_ok=True)
        earlier = listing.read_text().split() if listing.exists() else []
        for path in list(folder.iterdir()):
            if path.name in earlier:
                path.unlink()
        listing.write_text("\n".join(figures))
        for name, content in figures.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise unwritable(folder, error) from error
