"""The top of a report on forecasts: the verdict, for a reader who knows no statistics."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import attrs

from olframe.comparators.baselines import UNIFORM
from olframe.comparators.oracles import CONVEX, LINEAR, SHIFTING
from olframe.comparators.verdict import Figures, Part
from olframe.report import scorecard, tidy, verdict_figures
from olframe.report.canvas import Drawing
from olframe.report.forecasts import MIX
from olframe.report.labels import Labels
from olframe.report.recent import Recent
from olframe.report.standings import grouped
from olframe.report.text import printable
from olframe.report.verdicts import PartRow, ScoreRow, Statement

COMBINED = "combined forecast"
LISTED_PARTS, LISTED_EXPERTS = 8, 30
MEANINGS = {
    "loss": "The loss is the one that was learned under.",
    "wis": "WIS, the weighted interval score, charges for wide bands and for actuals outside them.",
    "rmse": "RMSE is the typical error, with large errors weighing more.",
    "mae": "MAE is the average size of an error.",
    "mape": "MAPE is that size as a share of the actual.",
    "coverage": "A band's coverage is the share of actuals inside it: ideally 90% for a 90% band.",
}
ORACLES = {
    CONVEX: "The best convex mix has fixed weights that are not negative and add up to 1.",
    LINEAR: "The best linear mix has fixed weights of any size and sign.",
    SHIFTING: "The best shifting follows one expert at a time, and changes only a few times.",
}
AVERAGED = " In the last column, each series counts equally."


class Chapter(NamedTuple):
    heading: str
    text: str
    cards: Sequence[scorecard.Card] = ()
    drawings: Sequence[Drawing] = ()
    footnotes: Sequence[str] = ()
    leads: bool = False
    """Whether the first row of its first table is the learner's."""


@attrs.frozen
class Opening:
    statements: Sequence[Statement]
    scores: Sequence[ScoreRow]
    parts: Sequence[PartRow]
    recent: Sequence[Recent]

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(*(tidy.read(folder, kind) for kind in (Statement, ScoreRow, PartRow, Recent)))

    @property
    def sentence(self) -> str:
        return "".join(f"The {COMBINED} is {printable(it)}." for it in self._texts("sentence"))

    @property
    def experts(self) -> list[str]:
        """Best first."""
        return list(self._scored("expert"))

    def said(self, kind: str) -> list[str]:
        """The remarks or the notes, as sentences."""
        return [printable(f"{text[:1].upper()}{text[1:]}.") for text in self._texts(kind)]

    def names(self) -> set[str]:
        names = {row.name for row in self.scores} | {row.name for row in self._parts("series")}
        return names | {row.name for row in self.recent} | {COMBINED, "forecast"}

    def chapters(self, final: Figures, labels: Labels) -> Iterator[Chapter]:
        if not (self.sentence and self.scores):
            yield from self._recent(labels)
            return
        score, title = ("".join(self._texts(kind)) for kind in ("score", "title"))
        rivals, own = self._scored("rival"), self._scored("mix")[MIX]
        scored = {labels(COMBINED): own} | scorecard.rivals_shown(rivals, self.experts, labels)
        card = scorecard.forecasters(scored, final, score, rivals[UNIFORM])
        terms = [
            it
            for name, it in MEANINGS.items()
            if name in own and (name != "loss" or score == "loss")
        ]
        terms += [it for name, it in ORACLES.items() if name in rivals and labels(name) in scored]
        mean = "the plain average of the experts" if len(self.experts) > 1 else "the only expert"
        text = f"Lower errors are better. “The mean” is {mean}."
        if any(name.startswith("best") for name in scored):
            text += " Each “best” is picked with hindsight, which no forecaster has."
        averaged = AVERAGED if f"relative_{score}" in own else ""
        cards = list(filter(None, [card, scorecard.quantiles(final)]))
        yield Chapter("Scores", text + averaged, cards, footnotes=terms, leads=True)
        yield from self._recent(labels)
        if len(parts := self._parts("horizon")) > 1:
            meaning = "A horizon counts the periods from the newest actual known to the forecast."
            card = scorecard.parts("horizon", parts, title, LISTED_PARTS)
            yield Chapter(
                "By horizon",
                meaning + averaged,
                [card],
                [*verdict_figures.by_horizon(parts, title)],
            )
        if len(parts := self._parts("series")) > 1:
            card = scorecard.parts("series", parts, title, LISTED_PARTS, labels)
            drawings = [*verdict_figures.by_series(parts, title, labels)]
            yield Chapter("By series", "The file verdict_parts.csv has them all.", [card], drawings)
        if len(experts := self._scored("expert")) > 1:
            yield self._experts(experts, final, score, rivals[UNIFORM], labels)

    def _experts(
        self, experts: dict[str, Figures], final: Figures, score: str, mean: Figures, labels: Labels
    ) -> Chapter:
        card = scorecard.forecasters(dict([*experts.items()][:LISTED_EXPERTS]), final, score, mean)
        rows = [[labels(name), *cells] for name, *cells in card.rows]
        if len(experts) > len(rows):
            rows.append([f"… {len(experts) - len(rows):,} more"])
        text = "The forecasts that were combined, best first. A gap counts as the others' mean."
        return Chapter("The experts", text, [card._replace(rows=rows)])

    def _recent(self, labels: Labels) -> Iterator[Chapter]:
        by_series, parts = grouped(self.recent, lambda row: row.series), self._parts("series")
        captions = {}
        if len(parts) > len(by_series):
            chosen = scorecard.telling(parts).items()
            captions = {part.name: f"{role}." for role, part in chosen}
        drawings = [
            verdict_figures.recent(rows, series, captions.get(series, ""), labels)
            for series, rows in by_series.items()
        ]
        if drawings:
            text = "The latest actuals, each beside the last forecast that was made of it."
            yield Chapter("Recent forecasts", text, drawings=drawings)

    def _texts(self, kind: str) -> list[str]:
        return [it.text for it in self.statements if it.kind == kind]

    def _scored(self, role: str) -> dict[str, Figures]:
        rows = grouped((row for row in self.scores if row.role == role), lambda row: row.name)
        return {name: {row.score: row.value for row in own} for name, own in rows.items()}

    def _parts(self, by: str) -> list[Part]:
        return [Part(*row[1:]) for row in self.parts if row.by == by]
