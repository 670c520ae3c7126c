"""The bounds that a series' own data have kept."""

import numpy as np

from olframe.geometry.vectors import Array
from olframe.model.levels import Plan
from olframe.model.tallies import Tallies


class Signs(Tallies):
    """Counts each series' rows with any value; with one below 0; above 0; and above 1."""

    def __init__(self) -> None:
        super().__init__(np.zeros(4))

    def bounds(self, plan: Plan, experts: bool) -> tuple[Array, Array]:
        """No less than 0 while no expert or label has been; likewise no more than 0, or 1."""
        rows = plan.rows
        low = high = np.full(len(rows), np.nan)
        if experts:
            low, high = (it.reduce(rows.heard(), axis=(1, 2)) for it in (np.fmin, np.fmax))
        learned = _flags(np.fmin(low, rows.labels), np.fmax(high, rows.labels))
        counts = self.known(plan.steps, rows.series, learned) + _flags(low, high)
        seen, negative, positive, large = (counts > 0).T[:, :, None]
        ceilings = np.where(seen & ~(negative | large), 1.0, np.inf)
        return np.where(seen & ~negative, 0.0, -np.inf), np.where(negative & ~positive, 0, ceilings)


def _flags(low: Array, high: Array) -> Array:
    return np.column_stack([~np.isnan(low), low < 0, high > 0, high > 1])
