"""Keeps wild forecasts and wild labels from a learner."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.combinators.wrapper import Wrapper, bias_of, write_kept
from olframe_learners.parts.constants import ALIKE, WILD_EXPERT
from olframe_learners.parts.forecasts import mean_of, medians_of, require_experts, span_of
from olframe_learners.parts.label_guard import LabelGuard, label_guard, repaid
from olframe_learners.parts.recent import recent


@attrs.frozen
class Screen(Wrapper):
    """Puts an expert to sleep for a row in which its forecast is wild, and skips wild labels.

    A forecast is wild if it is far from the median, measured both in usual errors and in the
    distances of most of the others. An expert whose wild forecasts have mostly come true is heard.
    """

    def check(self, game: olframe.Game) -> None:
        require_experts(game)
        super().check(game)

    def migrate(self, state: "Screening", saved: dict[str, Any]) -> "Screening":
        """For a subclass that takes the place of a learner with stored states."""
        raise olframe.InputError("the state is not one of `screen`")

    def initial_state(self, game: olframe.Game) -> "Screening":
        return Screening(
            olframe.make_state(self.learner, game),
            olframe.Attached((self, game)),
            label_guard(),
            np.zeros(game.dim),
            np.zeros(game.dim),
            not game.loss.binary,
            olframe.scalars(rounds=0.0, error=0.0, last_label=0.0),
            np.zeros((2, game.dim)),
        )


@olframe.compiled
class Screening(NamedTuple):
    inner: Any
    origin: olframe.Attached
    """The learner and the game that this state was made from."""
    labels: LabelGuard
    right: Array
    wrong: Array
    """How often each expert's wild forecasts have come true, and how often not."""
    active: bool
    """Probabilities and classes are never wild."""
    seen: Any
    scratch: Array

    @property
    def revision(self) -> int:
        return 2

    def migrate(self, saved: dict[str, Any], revision: int) -> "Screening":
        return self.origin.value[0].migrate(self, saved)

    def predict(self, row: olframe.DenseRow, note: Array) -> float:
        return self.inner.predict(self.screened(row, math.nan), note)

    def weigh(self, row: olframe.DenseRow, out: Array) -> None:
        self.inner.weigh(self.screened(row, math.nan), out)

    def bias(self) -> float:
        return bias_of(self.inner)

    def iterate(self, out: Array) -> None:
        self.inner.iterate(out)

    def keep(self, out: Array) -> None:
        write_kept(self.inner, out)
        # An expert that is wild in every row is asleep in every row.
        awake = self.wrong < max(self.seen.rounds, 1)
        if awake.any() and not awake.all():
            self.inner.weigh(olframe.DenseRow(np.zeros(len(out)), 1.0 * awake, math.inf), out)

    def update(self, row: olframe.DenseRow, feedback: olframe.Feedback) -> bool:
        seen, label, due = self.seen, feedback.label - feedback.offset, False
        row = self.screened(row, label)
        if self.active:
            low, high = span_of(row)
            error = label - feedback.prediction
            extra = self.labels.admit(label, error, low <= label <= high)
            if math.isnan(extra):
                return False
            miss = label - mean_of(row)
            due, seen.last_label = self.labels.record(miss), label
            seen.rounds += 1
            seen.error = recent(seen.error, abs(miss), seen.rounds)
            feedback = repaid(feedback, extra)
        return self.inner.update(row, feedback) | due

    def screened(self, row: olframe.DenseRow, label: float) -> olframe.DenseRow:
        """The row with its wild experts asleep. Given the label, it also goes on their record."""
        seen, values, awake = self.seen, self.scratch[0], self.scratch[1]
        low, high = span_of(row)
        if not (self.active and high - low > WILD_EXPERT * seen.error):
            return row
        lower, upper = medians_of(row)
        centre = upper if abs(upper - seen.last_label) < abs(lower - seen.last_label) else lower
        # Before any error is known, only a forecast of quite another size is wild.
        least = max(WILD_EXPERT * seen.error, abs(centre) / 2 / (1 + seen.rounds) ** 2)
        tame = 0.0  # Fewer than half of the experts are known to lie this near.
        for k in range(len(values)):
            distance, near, everyone = abs(row.values[k] - centre), 0.0, 0.0
            # A forecast in too large a unit can lie no further off than 0 does.
            ratio = ALIKE if WILD_EXPERT * abs(row.values[k]) < abs(centre) else WILD_EXPERT
            if row.presence(k) > 0 and distance > least > 0 and distance > ratio * tame:
                for j in range(len(values)):
                    everyone += row.presence(j)
                    near += row.presence(j) * (ratio * abs(row.values[j] - centre) < distance)
                tame = distance / ratio if 2 * near < everyone else tame
            # Where the experts split in half, it takes a label to say which half is wild.
            wild = 2 * near > everyone or (2 * near == everyone > 0 and seen.rounds > 0)
            asleep = wild and self.right[k] <= self.wrong[k]
            values[k] = 0.0 if asleep else row.values[k]
            awake[k] = 0.0 if asleep else row.presence(k)
            if wild and not math.isnan(label):
                self.right[k] += ALIKE * abs(label - row.values[k]) < distance
                self.wrong[k] += ALIKE * abs(label - centre) < distance
        return row.with_values(values, awake)

    def refresh(self) -> "Screening":
        if not (self.labels.seen.audit_due and self.labels.audit(True)):
            return self
        olframe.announce("restart", "one of the first labels was wild")
        self.seen.rounds = self.seen.error = 0.0
        screen, game = self.origin.value
        inner = olframe.make_state(screen.learner, game)
        return self._replace(inner=inner, labels=self.labels.restarted())

    def findings(self) -> dict[str, Any]:
        return {"wild_values": {int(k): int(self.wrong[k]) for k in np.flatnonzero(self.wrong)}}
