"""What the mix is set beside: the uniform mean, and the best choices in hindsight."""

import attrs
import numpy as np

from olframe.arrays import Array
from olframe.batch import Batch, concatenate
from olframe.jobs.reading import Rows
from olframe.jobs.scores import Scores
from olframe.jobs.series import Forecasts
from olframe.jobs.settings import Settings

KEPT_NUMBERS = 2**21


class KeptRows:
    """A table of forecasts and what was issued for it, unless it is too large to hold."""

    def __init__(self) -> None:
        self.parts: list[tuple[Rows, Forecasts]] = []
        self.size = 0

    @property
    def whole(self) -> bool:
        return self.size <= KEPT_NUMBERS

    def add(self, rows: Rows, forecasts: Forecasts) -> None:
        self.size += rows.batch.x.size
        self.parts = [*self.parts, (rows, forecasts)] if self.whole else []

    def table(self) -> tuple[Batch, Forecasts, dict[str, Array]]:
        """All the rows, what was issued, and each series' positions."""
        issued = Forecasts(
            *map(np.concatenate, zip(*(part for _, part in self.parts), strict=True))
        )
        batch = concatenate([rows.batch for rows, _ in self.parts], np.nan)
        series: dict[str, list[Array]] = {}
        first = 0
        for rows, _ in self.parts:
            for name, positions in rows.series.items():
                series.setdefault(name, []).append(first + positions)
            first += len(rows.batch)
        positions_of = {name: np.concatenate(parts) for name, parts in series.items()}
        return attrs.evolve(batch, y=issued.labels), issued, positions_of


def score_rivals(
    kept: KeptRows, settings: Settings
) -> tuple[dict[str, dict[str, float]], dict[str, str]]:
    """Each rival's scores on the rows that the mix was scored on, and why any is left out."""
    if not kept.whole:
        return {}, {"regret": f"the oracles take at most {KEPT_NUMBERS:,} forecasts"}
    batch, issued, _ = kept.table()
    losses = settings.losses()
    awake = ~np.isnan(batch.x) * (1 if batch.awake is None else batch.awake)
    with np.errstate(invalid="ignore"):
        mean = (awake * np.nan_to_num(batch.x)).sum(axis=1) / awake.sum(axis=1)
    mean[np.isnan(issued.predictions[:, 0])] = np.nan
    scores = Scores(losses, settings.quantiles)
    scores.add(np.tile(mean[:, None], len(losses)), batch.y)
    return {"uniform mean": scores.means()}, {}
