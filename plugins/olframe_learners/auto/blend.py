"""A panel of linear forecasts, weighed by horizon, and the model to keep from them."""

import math
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto import migration
from olframe_learners.auto.labels import LabelRange, labels
from olframe_learners.auto.records import Entries
from olframe_learners.auto.refit import Refit, refit
from olframe_learners.auto.scales import CLEAN, WILD_ROW, Scales, scales
from olframe_learners.auto.surrogate import DISTANCE, Surrogate, SurrogateScale, surrogate_scale
from olframe_learners.auto.tail import AVERAGE, FROZEN_STEADY, TailAverage, tail_average
from olframe_learners.parts import horizon_rule
from olframe_learners.parts.constants import CLIPPING_VOTES, FAR_BETTER_FIT, WARM_UP
from olframe_learners.parts.horizon_rule import FORECASTS, PLAYED, HorizonRule
from olframe_learners.parts.label_guard import LabelGuard, label_guard
from olframe_learners.parts.loss_pair import LossPair, loss_pair
from olframe_learners.parts.margins import Margins, margins


class Panel(Protocol):
    """Several linear forecasters, called lanes, that share the work of reading a row."""

    def forecast(self, row: olframe.Row, out: Array) -> None:
        """Write a forecast for each lane. The row has no gaps."""

    def foresee(self, row: olframe.Row) -> None:
        """Start fetching what the next row will need."""

    def study(self, entries: Entries, surrogate: Surrogate) -> bool:
        """Learn from a round, whose notes begin with what `forecast` wrote."""

    def add_coefficients(self, weights: Array, out: Array) -> None:
        """Add each lane's coefficients, times its weight. It may change `weights`."""

    def least_squares(self, features: int) -> tuple[int, float]:
        """The lane that fits all the features by least squares, or −1; and its expected loss."""


def note_size(lanes: int) -> int:
    return 1 + 2 * lanes + horizon_rule.note_size(lanes)


@olframe.compiled
class Blend(NamedTuple):
    """The note holds the panel's outputs, the lanes' forecasts before they are clipped, the verdict
    on the row, and then the rule's note.
    """

    panel: Any
    scales: Scales
    rule: HorizonRule
    refit: Refit
    tail: TailAverage
    labels: LabelRange
    guard: LabelGuard
    surrogate_scale: SurrogateScale
    margins: Margins
    losses: LossPair
    made_from: olframe.Attached
    """The learner and the game."""
    intercept: bool
    seen: Any
    scratch: Array
    scratch_point: Array

    @property
    def revision(self) -> int:
        return 2

    def migrate(self, saved: dict[str, Any], revision: int) -> "Blend":
        return migration.migrate_features(self, saved)

    def predict(self, row: olframe.Row, note: Array) -> float:
        lanes, far = len(self.scratch), row.ahead == math.inf
        free, ruled = note[lanes : 2 * lanes], note[2 * lanes + 1 :]
        row, note[2 * lanes] = self.scales.cleaned(row, not far)
        self.panel.forecast(row, note)
        low, high = self.labels.limits(self.clips_tightly())
        for lane in range(lanes):
            forecast = note[lane] + self.seen.origin + self.margins.margin(lane)
            free[lane] = forecast if math.isfinite(forecast) else 0.0
            ruled[FORECASTS + lane] = min(max(free[lane], low), high)
        steady = self.refit.mixed(row, olframe.dot(self.rule.kept, free))
        played = self.rule.combine(row.ahead, min(max(steady, low), high), ruled)
        if not far:
            return played
        return row.dot(self.tail.points[AVERAGE]) if self.keeps_average() else steady

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, lanes, label = self.seen, len(self.scratch), self.labels.label_of(feedback)
        free, verdict = feedback.note[lanes : 2 * lanes], feedback.note[2 * lanes]
        seen.overflowed = not math.isfinite(olframe.total(feedback.note[:lanes]))
        if seen.overflowed:
            return True
        if verdict != CLEAN:
            cleaned = self.scales.cleaned(row, True)[0]
            self.scales.record_wild(row, cleaned, self.labels.is_extreme(label))
            if verdict == WILD_ROW:
                return False
            row = cleaned
        extra = 0.0
        if self.labels.measured:
            error = self.labels.least_error(label, free)
            extra = self.guard.admit(label, error, self.labels.holds(label))
            if math.isnan(extra):
                return False
        else:
            self.guard.seen.rounds += 1
        due, feedback = self.guard.record(label), self.labels.repaid(feedback, extra)
        self.judge(row, feedback)
        self.labels.take(label)
        forecast = feedback.prediction
        if self.labels.seen.rounds == 1 and self.intercept and self.labels.measured:
            seen.origin = forecast = self.labels.prediction_of(label)
        own = feedback.for_member(forecast, 0).shifted(seen.origin)
        if self.surrogate_scale.kind == DISTANCE:
            self.margins.learn(own.issued[:lanes], own)
        low, high = self.labels.limits(self.clips_tightly())
        surrogate = self.surrogate_scale.surrogate(own, low - seen.origin, high - seen.origin)
        self.panel.foresee(row)
        entries = self.scales.read(row)
        due |= self.panel.study(entries, surrogate) | self.refit.record(entries, surrogate)
        self.prefer_least_squares()
        self.tail.seen.work += entries.measured
        if self.tail.due(entries.features_seen):
            self.take_snapshot()
        return due

    def judge(self, row: olframe.Row, feedback: olframe.Feedback) -> None:
        """Score the forecasts, the kept model and the clipping on a row not yet learned."""
        seen, lanes = self.seen, len(self.scratch)
        free, ruled = feedback.note[lanes : 2 * lanes], feedback.for_member(0.0, 2 * lanes + 1)
        if self.labels.seen.rounds >= WARM_UP:
            kept = self.refit.mixed(row, olframe.dot(self.rule.kept, feedback.issued[lanes:]))
            kept = row.dot(self.tail.points[AVERAGE]) if self.keeps_average() else kept
            self.losses.add(feedback, ruled.issued[PLAYED], kept)
        self.tail.judge(row, feedback, feedback.prediction)
        # Clipping to the labels' range tames wild rows and spoils trends: use it while it pays.
        self.rule.share_out(1.0, self.scratch)
        mixed = olframe.dot(self.scratch, free)
        seen.clipping_votes *= 1 - 2 / (self.labels.seen.rounds + 3)
        low, high = self.labels.limits(True)
        # A forecast that is out by a rounding error must not decide the matter.
        rounding = 1e-12 * abs(mixed)
        if self.labels.measured and not low - rounding <= mixed <= high + rounding:
            tight = min(max(mixed, low), high)
            low, high = self.labels.limits(False)
            loose = min(max(mixed, low), high)
            seen.clipping_votes += 1 if feedback.loss_at(tight) < feedback.loss_at(loose) else -1
        self.rule.learn(ruled, free)

    def prefer_least_squares(self) -> None:
        """Keep the least-squares fit alone where the order of the rows would mislead the rule.

        That is so if the labels are sorted, or if the fit is so close that the rule cannot yet
        have had the rows to tell.
        """
        lane, expected = self.panel.least_squares(self.scales.seen.features)
        far_better = FAR_BETTER_FIT * expected < self.rule.seen.steady_loss
        if lane >= 0 and (far_better or self.labels.are_sorted()):
            olframe.fill(self.rule.kept, 0.0)
            self.rule.kept[lane] = 1.0

    def clips_tightly(self) -> bool:
        return self.seen.clipping_votes > CLIPPING_VOTES

    def keeps_average(self) -> bool:
        return self.tail.seen.wins and not self.labels.are_sorted()

    def take_snapshot(self) -> None:
        reach = self.scales.seen.reach
        for turn in range(2):
            out = self.tail.points[FROZEN_STEADY, :reach] if turn else self.scratch_point[:reach]
            self.add_up(math.inf if turn else 1.0, out)
            if turn or not self.tail.take(out):
                break

    def add_up(self, ahead: float, out: Array) -> None:
        share = self.refit.seen.share * self.rule.kept_share(ahead)
        self.rule.share_out(ahead, self.scratch)
        olframe.add_scaled(self.scratch, self.rule.kept, -share)
        olframe.assign(out, self.refit.point[: len(out)], share)
        self.add_lanes(1 - share, out)

    def add_lanes(self, share: float, out: Array) -> None:
        """Add the lanes' coefficients, with the weights in `scratch`, which sum to `share`."""
        weights = self.scratch
        if self.intercept:
            out[0] += share * self.seen.origin
            for lane in range(len(weights)):
                out[0] += weights[lane] * self.margins.margin(lane)
        self.panel.add_coefficients(weights, out)

    def iterate(self, out: Array) -> None:
        self.add_up(1.0, out)

    def keep(self, out: Array) -> None:
        if self.keeps_average():
            out[:] = self.tail.points[AVERAGE]
        else:
            self.add_up(math.inf, out)

    def refresh(self) -> "Blend":
        """Start again if a filter has overflowed, or if one of the first rows was wild."""
        audited, (learner, game) = self.guard.seen.audit_due, self.made_from.value
        if self.seen.overflowed:
            olframe.announce("restart", "a member of the blend overflowed")
        elif audited and self.guard.audit(self.labels.measured) + self.scales.audit():
            olframe.announce("restart", "one of the first rows was wild")
        elif self.refit.seen.due:
            self.scratch[:] = self.rule.kept
            self.add_lanes(1.0, steady := np.zeros(self.scales.seen.reach))
            return self._replace(refit=self.refit.refitted(game, steady, self.seen.origin))
        else:
            return self
        fresh = learner.initial_state(game)
        fresh.scales.remember_wild(self.scales)
        return fresh._replace(guard=self.guard.restarted(), losses=self.losses)

    def findings(self) -> dict[str, Any]:
        return {"sorted_labels": bool(self.labels.are_sorted())}


class Lane(NamedTuple):
    steady: bool
    """Whether it takes the truth to stand still, and so may be part of the kept model."""
    centred: bool = False
    """Whether it forecasts the labels' centre whatever the loss."""


class Blended(olframe.Learner):
    """A learner of linear models that needs no scaling of features or labels, and no domain."""

    refits: ClassVar[bool] = False
    """Whether a batch ridge fit may share in the kept model."""

    def lanes(self, game: olframe.Game) -> list[Lane]:
        raise NotImplementedError

    def panel(self, game: olframe.Game) -> Any:
        raise NotImplementedError

    def check(self, game: olframe.Game) -> None:
        game.require_features()
        if game.experts:
            raise olframe.UnsuitableError("it learns from features, not from experts")
        game.require_memory(27 * game.dim)

    def skips_zeros(self, game: olframe.Game) -> bool:
        return True

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return olframe.Everywhere(free=game.domain.free)

    def note_size(self, game: olframe.Game) -> int:
        return note_size(len(self.lanes(game)))

    def initial_state(self, game: olframe.Game) -> Blend:
        steady, centred = np.array(self.lanes(game)).T
        scale = surrogate_scale(game.loss)
        return Blend(
            self.panel(game),
            scales(game),
            horizon_rule.horizon_rule(steady, sparing=True),
            refit(game, self.refits),
            tail_average(game.dim),
            labels(game),
            label_guard(),
            scale,
            margins(game.loss, centred & (scale.kind == DISTANCE)),
            loss_pair(),
            olframe.Attached((self, game)),
            game.intercept,
            olframe.scalars(overflowed=False, origin=0.0, clipping_votes=0.0),
            np.zeros(len(steady)),
            np.zeros(game.dim),
        )
