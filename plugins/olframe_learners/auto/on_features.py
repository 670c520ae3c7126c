"""`auto` on a stream of features: its three members and the running mean, side by side."""

import math
from typing import Any, NamedTuple

import attrs

import olframe
from olframe import Array
from olframe_learners.auto.active_set import ActiveSet, Selection
from olframe_learners.auto.blend import Blended, Lane
from olframe_learners.auto.filters import LEVEL_DRIFT
from olframe_learners.auto.kalman import HINT, LANES, FeatureSlots, Kalman
from olframe_learners.auto.meta_descent import Descents, MetaDescent
from olframe_learners.auto.records import Entries
from olframe_learners.auto.surrogate import Surrogate
from olframe_learners.parts.constants import AMPLE_ROWS

# Where each member's lanes begin.
SPARSE, DESCENTS, FILTERS, LEVEL = 0, 1, 3, 3 + len(LANES)


@attrs.frozen
class OnFeatures(Blended):
    refits = True

    def lanes(self, game: olframe.Game) -> list[Lane]:
        members = ActiveSet(), MetaDescent(), Kalman()
        return [lane for member in members for lane in member.lanes(game)] + [Lane(steady=True)]

    def panel(self, game: olframe.Game) -> "FeatureEnsemble":
        roster = Kalman().panel(game)
        # The drifting filters start from the descents' forecast.
        roster.filters.means[roster.filters.lanes[:, LEVEL_DRIFT] > 0, HINT] = 1.0
        level = olframe.scalars(value=0.0, information=1.0)
        return FeatureEnsemble(ActiveSet().panel(game), MetaDescent().panel(game), roster, level)


@olframe.compiled
class FeatureEnsemble(NamedTuple):
    """The filters see the active set's features, and those that drift see the descents' forecast.

    So on a stream too wide for them they still correct its level and size, and follow drift.
    """

    selection: Selection
    descents: Descents
    roster: FeatureSlots
    level: Any

    def forecast(self, row: olframe.Row, out: Array) -> None:
        self.selection.forecast(row, out)
        self.descents.forecast(row, out[DESCENTS:])
        self.roster.forecast_with(row, _hint(out), out[FILTERS:])
        out[LEVEL] = self.level.value

    def foresee(self, row: olframe.Row) -> None:
        self.selection.foresee(row)
        self.descents.foresee(row)

    def study(self, entries: Entries, surrogate: Surrogate) -> bool:
        self.roster.study_with(entries, _hint(surrogate.feedback.note), surrogate)
        self.descents.study(entries, surrogate)
        selection, level = self.selection, self.level
        due = selection.study(entries, surrogate)
        slot = int(selection.seen.rounds) % len(selection.columns)
        if 0 < slot < selection.seen.used:
            self.roster.invite(selection.columns[slot])
        if selection.first:
            pull, stiffness = surrogate.exact(level.value, 1 / level.information, True)
            level.information += stiffness
            level.value += pull / level.information
        return due

    def least_squares(self, features: int) -> tuple[int, float]:
        lane, expected = self.roster.least_squares(features)
        # With most features active there are few zeros to save, and the active set only adds noise.
        seen = self.selection.seen
        dense = 2 * (seen.used - 1) > features
        if dense and seen.rounds > AMPLE_ROWS * features and expected < math.inf:
            expected = 0.0
        return FILTERS + lane if lane >= 0 else lane, expected

    def add_coefficients(self, weights: Array, out: Array) -> None:
        hinted = self.roster.filters.coefficient(weights[FILTERS:], HINT)
        weights[DESCENTS] += hinted / 2
        weights[DESCENTS + 1] += hinted / 2
        self.selection.add_coefficients(weights, out)
        self.descents.add_coefficients(weights[DESCENTS:], out)
        self.roster.add_coefficients(weights[FILTERS:], out)
        out[0] += weights[LEVEL] * self.level.value


@olframe.kernel
def _hint(forecasts: Array) -> float:
    return (forecasts[DESCENTS] + forecasts[DESCENTS + 1]) / 2
