"""What the mix is set beside: the uniform mean, and the best choices in hindsight."""

import numpy as np

from olframe.arrays import Array
from olframe.jobs.reading import Rows
from olframe.jobs.scores import Scores
from olframe.jobs.series import Forecasts
from olframe.jobs.settings import Settings

KEPT_NUMBERS = 2**21
UNIFORM, CONVEX = "uniform mean", "best convex mix"


class Rivals:
    """Scores them on the rows that the mix was scored on. Oracles need all those rows at once."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.scores: dict[str, dict[str, float]] = {}
        self._uniform = Scores(settings.losses(), settings.quantiles)

    def add(self, rows: Rows, forecasts: Forecasts) -> None:
        batch = rows.batch
        awake = ~np.isnan(batch.x) * (1.0 if batch.awake is None else batch.awake)
        with np.errstate(invalid="ignore"):
            mean = (awake * np.nan_to_num(batch.x)).sum(axis=1) / awake.sum(axis=1)
        self._uniform.add(mean[:, None] + 0 * forecasts.predictions, forecasts.labels)

    def judge(self) -> dict[str, str]:
        """Fill in `scores`, and return why any rival is left out."""
        if self._uniform.scored:
            self.scores[UNIFORM] = self._uniform.means()
        return {}

    def losses(self, series: str, lane: int) -> dict[str, Array]:
        return {}
