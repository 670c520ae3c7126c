"""How fast the regret grows."""

from collections.abc import Mapping

import attrs
import numpy as np

import olframe
from olframe import Array


@attrs.define(slots=False)
class Growth(olframe.Meter):
    """The exponent a in T^a, fitted over the last four doublings: ½ is slow, and near 0 is fast.

    It fits `excess_risk` if that is measured, and otherwise `regret`.
    """

    def finish(self, curves: Mapping[str, Array]) -> dict[str, float]:
        self.series = next((name for name in ("excess_risk", "regret") if name in curves), None)
        if self.series is None:
            raise olframe.UnsuitableError("neither regret nor excess-risk was measured")
        rounds, values = curves["round"], curves[self.series]
        late = (rounds >= rounds[-1] / 16) & ~np.isnan(values)
        if late.sum() < 3 or values[late].min() <= 0:
            raise olframe.UnsuitableError(f"{self.series} has too few readings, or one not above 0")
        return {"growth": np.polyfit(np.log(rounds[late]), np.log(values[late]), 1)[0]}

    def remark(self) -> str:
        return f"the exponent of {self.series} over the last four doublings"
