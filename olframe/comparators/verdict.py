"""Whether combining forecasts beat taking their mean, in figures and in words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from olframe.comparators.significance import Significance

Figures = dict[str, float]
SIGNIFICANT = 0.05


class Part(NamedTuple):
    """The forecasts of one series, or at one horizon."""

    name: str
    rows: int
    score: float
    mean_score: float
    """The score of the experts' mean."""
    relative: float
    """NaN where the mean makes no error."""


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Verdict:
    """The learner beside the mean of its experts. `str` gives the sentence."""

    score: str
    """What is compared: `rmse`, `wis`, or else `loss`."""
    title: str
    """The score's name in a sentence."""
    rival: str
    """The mean's name in a sentence."""
    relative: float
    """The learner's score over the mean's; over several series, the geometric mean of that.

    NaN where a ratio means nothing, as when losses are negative.
    """
    difference: float
    """The learner's score less the mean's, over all rows."""
    significance: Significance | None
    """None if there are too few origins to test."""
    own: Figures
    """The learner's scores on the rows that are compared."""
    rivals: Mapping[str, Figures]
    experts: Mapping[str, Figures]
    """Best first."""
    by_series: Sequence[Part]
    by_horizon: Sequence[Part]
    """Both are worst first."""
    remarks: Sequence[str] = ()
    """What must be said beside the sentence, such as what was assumed."""

    def __str__(self) -> str:
        return f"{self._margin()}; {self._confidence()}"

    def __repr__(self) -> str:
        return f"Verdict({str(self)!r})"

    @property
    def p_value(self) -> float:
        return self.significance.p_value if self.significance else math.nan

    def as_json(self) -> dict[str, Any]:
        test = self.significance
        return {
            "sentence": str(self),
            "score": self.score,
            **_finite({"relative": self.relative, "difference": self.difference}),
            **_finite(test._asdict() if test else dict.fromkeys(Significance._fields)),
            "remarks": list(self.remarks),
            "experts": self.experts,
            "by_series": [_finite(part._asdict()) for part in self.by_series],
            "by_horizon": [_finite(part._asdict()) for part in self.by_horizon],
        }

    def _margin(self) -> str:
        if math.isnan(self.relative):
            size = f"{abs(self.difference):.3g}"
            side = "better" if self.difference < 0 else "worse"
            words = f"{size} {side} than" if self.difference else "the same as"
            return f"{words} {self.rival} in {self.title}"
        count = sum(not math.isnan(part.relative) for part in self.by_series)
        over = f", on average over {count:,} series" if count > 1 else ""
        words = "the same as" if self.relative == 1 else f"{margin(self.relative)} than"
        return f"{words} {self.rival} in {self.title}{over}"

    def _confidence(self) -> str:
        if self.significance is None:
            return "too few origins to test"
        shown = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        return f"{'significant' if self.p_value < SIGNIFICANT else 'not significant'} ({shown})"


def margin(relative: float) -> str:
    """A ratio of scores in words.

    >>> margin(0.967), margin(1.0002), margin(1.0)
    ('3.3% better', 'under 0.1% worse', 'the same')
    """
    if relative == 1 or math.isnan(relative):
        return "the same" if relative == 1 else ""
    size = abs(relative - 1)
    side = "better" if relative < 1 else "worse"
    return f"{size:,.1%} {side}" if size >= 0.0005 else f"under 0.1% {side}"


def _finite(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in fields.items()
    }
