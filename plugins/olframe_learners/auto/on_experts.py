"""`auto` on a table of experts."""

from typing import Any

import olframe
from olframe_learners.auto.migration import migrate_experts
from olframe_learners.auto.surrogate import needs_margin
from olframe_learners.combinators.autocorrect import Autocorrect
from olframe_learners.combinators.by_horizon import ByHorizon
from olframe_learners.combinators.clip import Clip
from olframe_learners.combinators.margin import Margin
from olframe_learners.combinators.screen import Screen, Screening
from olframe_learners.experts.consensus import ExpertMedian, Mean
from olframe_learners.experts.inverse_loss import InverseLoss
from olframe_learners.experts.ml_poly import MLPoly
from olframe_learners.experts.regression import Regression
from olframe_learners.parts.constants import DRIFT, STEADY_FORGETTING


class OnExperts(Screen):
    def migrate(self, state: Screening, saved: dict[str, Any]) -> Screening:
        return migrate_experts(state, saved)


def on_experts(game: olframe.Game, convex: bool) -> olframe.Learner:
    """The steady members are linear, so that the kept model is its weights and its bias."""
    if game.quantile_experts:
        # The regressions would take these forecasts for ones of the labels' centre.
        return Screen(ByHorizon((MLPoly(), Mean(), InverseLoss()), (ExpertMedian(),)))
    steady, recent = (InverseLoss(), Mean()), (ExpertMedian(), MLPoly())
    if convex:
        return OnExperts(ByHorizon(steady, recent))
    corrected: list[olframe.Learner] = [
        Regression(forgetting=STEADY_FORGETTING, linear=True),
        Autocorrect(InverseLoss()),
        Autocorrect(Regression(drift=DRIFT)),
    ]
    if needs_margin(game.loss):
        corrected = [Margin(learner) for learner in corrected]
    return OnExperts(Clip(ByHorizon((*steady, corrected[0]), (*recent, *corrected[1:]))))
