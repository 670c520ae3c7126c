"""A panel of linear forecasts, clipped and then weighed by ML-Poly."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto.labels import Labels, labels
from olframe_learners.auto.lesson import DISTANCE, Lesson, Teacher, teacher
from olframe_learners.auto.margins import Margins, margins
from olframe_learners.experts.ml_poly import MLPoly


class Panel(Protocol):
    """Several forecasters, called lanes, that share the work of reading a row."""

    def forecast(self, row: olframe.Row, out: Array) -> None:
        """Write a forecast for each lane, and after them anything that `study` needs."""

    def study(self, row: olframe.Row, lesson: Lesson) -> bool:
        """Learn from a round, whose notes begin with what `forecast` wrote."""

    def add_coefficients(self, weights: Array, out: Array) -> None:
        """Add each lane's coefficients, times its weight. It may change `weights`."""


@olframe.compiled
class Blend(NamedTuple):
    """The note holds the lanes' final forecasts, and then the panel's own note."""

    panel: Any
    master: Any
    labels: Labels
    teacher: Teacher
    margins: Margins
    intercept: bool
    experts: bool
    seen: Any
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        lanes = len(self.scratch)
        self.panel.forecast(row, note[lanes:])
        low, high = self.limits(row, self.seen.saved_by_clipping > 0)
        for lane in range(lanes):
            forecast = note[lanes + lane] + self.seen.origin + self.margins.margin(lane)
            note[lane] = min(max(forecast, low), high)
        return olframe.dot(self.master.rule.weights, note)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, lanes = self.seen, len(self.scratch)
        self.judge_clipping(row, feedback)
        label = self.labels.admit(feedback.label - feedback.offset, feedback.prediction)
        forecast = feedback.prediction
        issued = olframe.dot(self.master.rule.weights, feedback.issued)
        tamed = _relabelled(feedback, label)
        self.master.update(olframe.full_row(feedback.issued[:lanes]), tamed.for_member(issued, 0))
        if self.labels.seen.rounds == 1 and self.intercept and self.labels.measured:
            seen.origin = forecast = label
        own = tamed.for_member(forecast, lanes).shifted(seen.origin)
        if self.teacher.kind == DISTANCE:
            self.margins.learn(own.issued[:lanes], own)
        low, high = -math.inf, math.inf
        if self.labels.measured and seen.saved_by_clipping > 0 and not self.experts:
            low, high = self.labels.limits(True)
        return self.panel.study(
            row, self.teacher.lesson(own, low - seen.origin, high - seen.origin)
        )

    def iterate(self, out: Array) -> None:
        olframe.assign(self.scratch, self.master.rule.weights, 1.0)
        self.combine_lanes(self.scratch, out)

    def combine_lanes(self, weights: Array, out: Array) -> None:
        olframe.fill(out, 0.0)
        if self.intercept:
            out[0] = self.seen.origin
            for lane in range(len(weights)):
                out[0] += weights[lane] * self.margins.margin(lane)
        self.panel.add_coefficients(weights, out)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        """For a panel of experts only."""
        self.panel.share_out(row, self.master.rule.weights, out)

    def limits(self, row: olframe.Row, tight: bool) -> tuple[float, float]:
        """Where forecasts may lie. A value that an expert forecasts is always allowed."""
        low, high = self.labels.limits(tight)
        if self.experts:
            least, most = math.inf, -math.inf
            for k in range(len(row.values)):
                if row.presence(k) > 0:
                    least, most = min(least, row.values[k]), max(most, row.values[k])
            if self.teacher.probabilities:
                return least / 2, (1 + most) / 2
            low, high = min(low, least), max(high, most)
        return low, high

    def judge_clipping(self, row: olframe.Row, feedback: olframe.Feedback) -> None:
        """Clipping to the labels' range tames wild rows and spoils trends: use it while it pays."""
        seen, weights = self.seen, self.master.rule.weights
        free = seen.origin + olframe.dot(weights, feedback.note[len(weights) :])
        for lane in range(len(weights)):
            free += weights[lane] * self.margins.margin(lane)
        seen.saved_by_clipping *= 1 - 2 / (self.labels.seen.rounds + 3)
        low, high = self.limits(row, True)
        if self.labels.measured and not low <= free <= high:
            loose = min(max(free, 2 * low - high), 2 * high - low)
            tight = min(max(free, low), high)
            seen.saved_by_clipping += feedback.loss_at(loose) - feedback.loss_at(tight)


@olframe.kernel
def _relabelled(feedback: olframe.Feedback, label: float) -> olframe.Feedback:
    prediction, _, weight, note, issued, loss, offset = feedback
    return olframe.Feedback(prediction, label + offset, weight, note, issued, loss, offset)


def blend(panel: Any, centred: Array, game: olframe.Game) -> Blend:
    """`centred` says, for each lane, whether it forecasts the labels' centre whatever the loss."""
    lanes, own_teacher = len(centred), teacher(game.loss)
    master = MLPoly().initial_state(olframe.Game(dim=lanes, domain=olframe.Simplex()))
    return Blend(
        panel,
        master,
        labels(game),
        own_teacher,
        margins(game.loss, centred & (own_teacher.kind == DISTANCE)),
        game.intercept,
        game.experts,
        olframe.scalars(origin=0.0, saved_by_clipping=0.0),
        np.zeros(lanes),
    )
