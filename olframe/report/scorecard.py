"""A verdict's tables as text, for the terminal and the page alike."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from olframe.comparators.backtest import SINGLE_EXPERT
from olframe.comparators.baselines import UNIFORM
from olframe.comparators.oracles import EXPERT, LINEAR
from olframe.comparators.scores import coverages, level_figures
from olframe.comparators.verdict import Figures, Part, margin
from olframe.report.text import number

HEADINGS = {"loss": "loss", "wis": "WIS", "rmse": "RMSE", "mae": "MAE", "mape": "MAPE"}
HEADINGS |= {"accuracy": "accuracy", "coverage": "coverage"}
AGAINST = "against the mean"
MOST_LEVELS = 7
"""With more levels than this, the usual bands stand for them."""
USUAL_BANDS = 50, 80, 90, 95, 98, 99
Naming = Callable[[str], str]


class Card(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def forecasters(
    scored: Mapping[str, Figures], final: Figures, score: str = "loss", mean: Figures | None = None
) -> Card:
    """A row for each forecaster. With the `mean`'s figures, each is set against it in `score`.

    `final` are the run's figures, which name its levels.
    """
    first = next(iter(scored.values()))
    names = [name for name in HEADINGS if name in first and (name != "loss" or score == "loss")]
    headings = dict(HEADINGS)
    if levels := level_figures(final):
        headings["coverage"] = f"in {100 * (max(levels) - min(levels)):.3g}% band"
    header = ["", *(headings[name] for name in names)]
    rows = [[who, *(_shown(it, own.get(it)) for it in names)] for who, own in scored.items()]
    if mean is not None:
        header.append("vs mean, per series" if f"relative_{score}" in mean else AGAINST)
        for row, own in zip(rows, scored.values(), strict=True):
            row.append(_against(own, mean, score))
    return Card(header, rows)


def rivals_shown(
    rivals: Mapping[str, Figures], experts: Sequence[str], named: Naming = str
) -> dict[str, Figures]:
    """Under the names that a reader needs. `experts` are the experts' names, best first."""
    if len(experts) == 1:  # It is the mean, the median and the best of them too.
        others = {named(name): own for name, own in rivals.items() if name == LINEAR}
        return {f"the expert, {named(experts[0])}": rivals[UNIFORM]} | others
    names = {EXPERT: f"{named(EXPERT)}, {named(experts[0])}"}
    if SINGLE_EXPERT in rivals:
        names = {SINGLE_EXPERT: names[EXPERT], EXPERT: f"{named(EXPERT)} of each series"}
    return {names.get(name) or named(name): own for name, own in rivals.items()}


def parts(
    kind: str, worst_first: Sequence[Part], title: str, most: int, named: Naming = str
) -> Card:
    """The worst few series or horizons and, after a gap, the best one."""
    rows = [
        [
            named(it.name),
            f"{it.rows:,}",
            number(it.score),
            number(it.mean_score),
            margin(it.relative),
        ]
        for it in (
            worst_first if len(worst_first) <= most + 2 else [*worst_first[:most], worst_first[-1]]
        )
    ]
    if len(rows) < len(worst_first):
        rows.insert(-1, [f"… {len(worst_first) - len(rows):,} more"])
    return Card([f"{kind}, worst first", "rows", title, "the mean's", AGAINST], rows)


def telling(worst_first: Sequence[Part]) -> dict[str, Part]:
    """The series that are drawn of many, by what a caption says of each."""
    return {
        "the series with the largest errors": max(worst_first, key=lambda part: part.mean_score),
        "a typical series": worst_first[len(worst_first) // 2],
        "the worst series against the mean": worst_first[0],
        "the best series against the mean": worst_first[-1],
    }


def quantiles(final: Figures) -> Card | None:
    """The share of the labels at or under each level, and inside each central band."""
    levels, bands = level_figures(final), coverages(final)
    if not levels:
        return None
    if len(levels) > MOST_LEVELS and (usual := [it for it in bands if it in USUAL_BANDS]):
        return Card(["band", "coverage"], [[f"{it:g}%", f"{bands[it]:.1%}"] for it in usual])
    rows = [[str(at), number(loss), f"{share:.1%}"] for at, (loss, share) in levels.items()]
    if "coverage" in final:
        rows.append([f"{min(levels)} to {max(levels)}", "", f"{final['coverage']:.1%}"])
    return Card(["quantile", "loss", "coverage"], rows)


def _shown(name: str, value: float | None) -> str:
    if value is None:
        return ""
    if name == "coverage":
        return f"{value:.1%}"
    return f"{value:.2%}" if name in ("mape", "accuracy") else number(value)


def _against(own: Figures, mean: Figures, score: str) -> str:
    if own is mean:
        return ""
    if f"relative_{score}" in mean:
        return margin(own.get(f"relative_{score}", math.nan))
    has_ratio = own.get(score, -1) >= 0 and mean[score] > 0
    return margin(round(own[score] / mean[score], 10)) if has_ratio else ""
