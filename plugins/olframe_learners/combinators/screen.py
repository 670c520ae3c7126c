"""Keeps wild forecasts and wild labels from a learner."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array, simd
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

    own_notes = 1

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
        note[0] = centre = self.suspicious_centre(row)
        return self.inner.predict(self.screened(row, centre, math.nan), note[1:])

    def weigh(self, row: olframe.DenseRow, out: Array) -> None:
        self.inner.weigh(self.screened(row, self.suspicious_centre(row), math.nan), out)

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
        row = self.screened(row, feedback.note[0], label)
        feedback = feedback.for_member(feedback.prediction, 1)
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

    def suspicious_centre(self, row: olframe.DenseRow) -> float:
        """The median, if some forecast may be wild. Otherwise it is infinite."""
        seen, (low, high) = self.seen, span_of(row)
        if not (self.active and high - low > WILD_EXPERT * seen.error):
            return math.inf
        lower, upper = medians_of(row)
        centre = upper if abs(upper - seen.last_label) < abs(lower - seen.last_label) else lower
        reaches = simd.full(0.0)
        for k in range(0, len(row.values), simd.WIDTH):
            value, presence = row.vectors(k)
            reaches = simd.maximum(reaches, self.reach(value, presence, centre))
        return centre if _majority(row, centre, simd.largest(reaches)) >= 0 else math.inf

    def reach(self, value: Any, presence: Any, centre: float) -> Any:
        """A forecast is wild if most experts lie nearer than this to the centre."""
        seen, distance = self.seen, abs(value - centre)
        # Before any error is known, only a forecast of quite another size is wild.
        least = max(WILD_EXPERT * seen.error, abs(centre) / 2 / (1 + seen.rounds) ** 2)
        # A forecast in too large a unit can lie no further off than 0 does.
        share = simd.where(WILD_EXPERT * abs(value) < abs(centre), 1 / ALIKE, 1 / WILD_EXPERT)
        return simd.where((presence > 0) & (distance > least) & (least > 0), share * distance, 0.0)

    def screened(self, row: olframe.DenseRow, centre: float, label: float) -> olframe.DenseRow:
        """The row with its wild experts asleep. Given the label, it also goes on their record."""
        if centre == math.inf:
            return row
        values, awake = self.scratch[0], self.scratch[1]
        tame = 0.0  # Fewer than half of the experts are known to lie this near.
        for k in range(len(values)):
            distance = abs(row.values[k] - centre)
            reach = self.reach(row.values[k], row.presence(k), centre)
            majority = _majority(row, centre, reach) if reach > tame else -1.0
            tame = max(tame, reach) if majority < 0 else tame
            # Where the experts split in half, it takes a label to say which half is wild.
            wild = majority > 0 or (majority == 0 and self.seen.rounds > 0)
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


@olframe.kernel
def _majority(row: olframe.DenseRow, centre: float, reach: float) -> float:
    """By how many the experts that lie nearer than `reach` outnumber the others."""
    votes = simd.full(0.0)
    for k in range(0, len(row.values), simd.WIDTH):
        value, presence = row.vectors(k)
        votes += simd.where(abs(value - centre) < reach, presence, -presence)
    return simd.total(votes)
