"""report.html: one file, with no script and nothing to fetch."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs
import jinja2

from olframe.announcements import phase
from olframe.report import board, canvas
from olframe.report.forecast_figures import ForecastFigures, expert_colours
from olframe.report.forecasts import ForecasterLoss, Stretch
from olframe.report.labels import TITLE, Labels
from olframe.report.opening import Chapter, Opening
from olframe.report.record import Record
from olframe.report.run_figures import RunFigures
from olframe.report.standings import Ranking, grouped, leaderboards
from olframe.report.text import printable

MOST_SECTIONS = 12
"""Further environments have their numbers in the report, and no figures."""
AXES = (
    "round",
    "row",
    "coefficient",
    "weight",
    "expert",
    "contribution",
    "cumulative residual",
    "loss",
)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("olframe.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


class Picture(NamedTuple):
    name: str
    caption: str
    svg: str
    """Markup from matplotlib, which has escaped the text in it."""


class Section(NamedTuple):
    heading: str
    figures: Sequence[Picture]
    table: board.Figures | None = None
    notes: Sequence[str] = ()


@attrs.frozen
class Contents:
    records: Sequence[Record]
    stretches: Sequence[Stretch]
    losses: Sequence[ForecasterLoss]
    facts: Mapping[str, str]
    opening: Opening

    def names(self) -> set[str]:
        """All that a label can stand for."""
        names = {TITLE, "cpu_seconds", *AXES, *self.opening.names()}
        for run in self.records:
            names |= {run.learner, run.entry, run.env, *run.final, *run.curves}
            names |= {point.coefficient for point in run.paths}
            names |= set(re.findall(r"(\w+)=", f"{run.learner} {run.env}"))
        rows: list[Stretch | ForecasterLoss] = [*self.stretches, *self.losses]
        return names | {name for row in rows for name in (row.series, row.name)}


def compose(contents: Contents, labels: Labels, folder: str) -> tuple[str, dict[str, bytes]]:
    """The page, and the figures that it links to in `folder`, by file name."""
    for label in labels.given.values() if labels.math else ():
        canvas.check_math(label)
    page = _Page(labels)
    boards = leaderboards(contents.records, contents.facts.get("rank"))
    entries = {run.entry: None for run in sorted(contents.records, key=lambda run: run.tuning)}
    artist = RunFigures(labels, list(entries))
    text = _TEMPLATES.get_template("page.html").render(
        title=labels(TITLE) if TITLE in labels.given else _title(contents.records, labels),
        sentence=contents.opening.sentence,
        remarks=contents.opening.said("remark"),
        notes=contents.opening.said("note"),
        chapters=list(page.chapters(contents)),
        several_seeds=any(len(it.runs) > 1 for each in boards.values() for it in each),
        overview=page.pictures(artist.across_environments(boards), ""),
        # A mix of forecasts has figures of its own, which say the same and more.
        environments=list(page.runs(boards, None if contents.stretches else artist)),
        series=list(page.forecasts(contents)),
        versions={name: it for name, it in contents.facts.items() if name != "rank"},
        labels=labels,
        folder=folder,
        most_sections=MOST_SECTIONS,
    )
    return text, page.figures


def _title(records: Sequence[Record], labels: Labels) -> str:
    def counted(names: set[str], kind: str) -> str:
        return labels(*names) if len(names) == 1 else f"{len(names)} {kind}"

    learners, envs = {run.entry for run in records}, {run.env for run in records}
    return (
        f"{counted(learners, 'learners')} on {counted(envs, 'environments')}"
        if records
        else "Forecasts"
    )


@attrs.define
class _Page:
    labels: Labels
    figures: dict[str, bytes] = attrs.Factory(dict)

    def runs(
        self, boards: Mapping[str, Sequence[Ranking]], artist: RunFigures | None
    ) -> Iterator[Section]:
        for place, (env, standings) in enumerate(boards.items()):
            drawings = artist.of_environment(standings) if artist and place < MOST_SECTIONS else ()
            pictures = self.pictures(drawings, env if len(boards) > 1 else "")
            yield Section(
                self.labels(env), pictures, self._table(standings), self._notes(standings)
            )

    def chapters(self, contents: Contents) -> Iterator[tuple[Chapter, list[Picture]]]:
        final = contents.records[0].final if contents.records else {}
        for chapter in contents.opening.chapters(final, self.labels):
            yield chapter, self.pictures(chapter.drawings, "")

    def forecasts(self, contents: Contents) -> Iterator[Section]:
        stretches = grouped(contents.stretches, lambda row: row.series)
        losses = grouped(contents.losses, lambda row: row.series)
        ranked = sorted(contents.losses, key=lambda row: row.loss)
        best = contents.opening.experts or [row.name for row in ranked if row.role == "expert"]
        colours = expert_colours(contents.stretches, best)
        for series, own in stretches.items():
            figures = ForecastFigures(own, losses.get(series, []), self.labels, colours)
            pictures = self.pictures(figures.drawings(), series if len(stretches) > 1 else "")
            yield Section(self.labels(series), pictures)

    def pictures(self, drawings: Iterable[canvas.Drawing], section: str) -> list[Picture]:
        pictures = []
        for drawing in drawings:
            name = self._file_name(f"{section[-60:]} {drawing.name[:60]}")
            with phase(f"figure {len(self.figures) // 2 + 1}"):
                svg, pdf = canvas.export(drawing._replace(name=name))
            self.figures |= {f"{name}.svg": svg, f"{name}.pdf": pdf}
            caption = drawing.caption[:1].upper() + drawing.caption[1:]
            pictures.append(Picture(name, caption, svg[svg.index(b"<svg") :].decode()))
        return pictures

    def _notes(self, standings: Sequence[Ranking]) -> list[str]:
        scored = [standing for standing in standings if standing.final]
        runs = [run for standing in scored for run in standing.runs]
        lines = list({board.size(standing): 0 for standing in scored})
        lines += [f"{self.labels(learner)}: {note}" for learner, note in board.notes(standings)]
        lines += {f"{m} is left out: {why}": 0 for run in runs for m, why in run.absent.items()}
        if runs:
            lines += [f"{meter}: {text}" for meter, text in runs[0].remarks.items()]
        return list(map(printable, lines))

    def _table(self, standings: Sequence[Ranking]) -> board.Figures | None:
        if not (scored := [standing for standing in standings if standing.final]):
            return None
        first = scored[0].ranked_by
        names = {name: 0 for it in scored for name in it.final if board.shown(it.final[name])}
        series = sorted({first: 0} | names, key=lambda it: (it != first, it not in board.BESIDE))
        header, rows = board.table(scored, series)
        return board.Figures([board.heading(name, self.labels) for name in header], rows)

    def _file_name(self, words: str) -> str:
        name = stem = "-".join(re.findall(r"[a-z0-9_]+", words.lower())) or "figure"
        count = 1
        while f"{name}.svg" in self.figures:
            name = f"{stem}-{(count := count + 1)}"
        return name
