"""Weights for a few forecasts, learned apart for each horizon. docs/auto.md proves the bound."""

import math
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array, simd
from olframe_learners.parts.constants import (
    BUDGET,
    DECISIVE,
    DOUBT,
    HEAD_START,
    HORIZONS,
    KEPT_SHARE,
    LEAP,
    LEAST_GAIN,
    LEAST_WEIGHT,
    MOST_EMPHASIS,
    OCTAVES,
    TAX,
)
from olframe_learners.parts.recent import recent

# What a rule keeps for each forecast, and for itself.
REGRET, SQUARES, OVERLAP, MOST_OVERLAP, WEIGHT = range(5)
LARGEST, ROUNDS, LEAD, COST, SHARE = range(5)
STEADY = HORIZONS
"""The rule that weighs the steady forecasts comes after those for the horizons."""
PLAYED, MIXED, BAND, KEPT, FORECASTS = range(5)
"""The note. After the members' forecasts come the regrets as they stood."""


def note_size(members: int) -> int:
    return FORECASTS + 2 * members + 1


@olframe.kernel
def octave_of(ahead: float) -> int:
    """0 for the next row, 1 for the second, 2 up to the fourth, 3 up to the eighth, and so on."""
    octave = 0
    while octave < OCTAVES - 1 and ahead > 1 << octave:
        octave += 1
    return octave


@olframe.kernel
def band_of(ahead: float) -> int:
    """The next row has a band to itself. Further ones span two octaves, to pool their evidence."""
    return min((octave_of(ahead) + 1) // 2, HORIZONS - 1)


@olframe.compiled
class HorizonRule(NamedTuple):
    """Each band of horizons has a rule of its own, over the kept forecast and all the members.

    One more rule weighs the steady members, and its weights, averaged, make the kept forecast.
    A rule is ML-Poly with a favourite, its first forecast: w_k ∝ (R_k − H_k)₊ / (V_k + B²), where
    the handicap H_k is DOUBT·√V_k, or −HEAD_START·B for the favourite.

    For the next row, a gate plays the kept forecast alone unless that mix is clearly better. If
    `sparing`, another does the same for the first steady member, so that its zeros stay exact.
    """

    rules: Array
    gates: Array
    steady: Array
    sparing: bool
    kept: Array
    seen: Any
    scratch: Array

    def combine(self, ahead: float, kept: float, note: Array) -> float:
        """The forecast, from the kept model's and from the members' forecasts in the note."""
        band, size, mixed = band_of(ahead), 1 + len(self.kept), 0.0
        note[BAND], note[KEPT] = band, kept
        for k in range(size):
            mixed += self.rules[band, WEIGHT, k] * note[KEPT + k]
            note[KEPT + size + k] = self.rules[band, REGRET, k]
        note[MIXED], note[PLAYED] = mixed, kept + self.share_at(ahead) * (mixed - kept)
        return note[PLAYED]

    def share_at(self, ahead: float) -> float:
        return self.gates[band_of(ahead), SHARE] if ahead < math.inf else 0.0

    def kept_share(self, ahead: float) -> float:
        """The kept forecast's weight at this horizon."""
        share = self.share_at(ahead)
        return 1 - share + share * self.rules[band_of(ahead), WEIGHT, 0]

    def share_out(self, ahead: float, out: Array) -> None:
        """Each member's weight at this horizon, with its part of the kept forecast."""
        weights, share = self.rules[band_of(ahead), WEIGHT], self.share_at(ahead)
        for k in range(len(out)):
            out[k] = share * weights[1 + k] + self.kept_share(ahead) * self.kept[k]

    def learn(self, feedback: olframe.Feedback, present: Array) -> None:
        """Judge the forecasts that were issued, at the horizon for which they were issued.

        The steady members are judged among themselves too, on their `present` forecasts.
        """
        seen, issued, size = self.seen, feedback.issued, 1 + len(self.kept)
        steady = self.rules[STEADY, WEIGHT]
        seen.rounds += 1
        # As a loop, all this is compiled once.
        for turn in range(2):
            rule = STEADY if turn else min(max(int(issued[BAND]), 0), HORIZONS - 1)
            forecasts = present if turn else issued[KEPT : KEPT + size]
            mixed = olframe.dot(present, steady) if turn else issued[MIXED]
            loss = feedback.loss_at(mixed)
            if turn:
                seen.steady_loss = recent(seen.steady_loss, abs(loss), max(seen.rounds - 1, 1.0))
            else:
                self.follow_loss(loss)
                if issued[PLAYED] != mixed:
                    self.gates[rule, COST] += feedback.loss_at(issued[PLAYED]) - loss
            if rule == 0 or (turn and self.sparing):
                self.set_gate(rule, feedback.loss_at(forecasts[0]) - loss)
            slope, sizes = seen.emphasis * feedback.slope_at(mixed), simd.full(0.0)
            for k in range(0, size, simd.WIDTH):
                lead = mixed - simd.load_rest(forecasts, k)
                judged = simd.load_rest(self.steady, k) > 0 if turn else simd.lanes() < size - k
                # A difference of rounding size is no regret: the rates would make much of it.
                regret = simd.where(judged & (abs(lead) > 1e-13 * abs(mixed)), slope * lead, 0.0)
                simd.store(self.scratch, k, regret)
                sizes = simd.maximum(sizes, abs(regret))
            stood = self.rules[STEADY, REGRET] if turn else issued[KEPT + size : KEPT + 2 * size]
            self.step(rule, simd.largest(sizes), stood)
        self.average()

    def follow_loss(self, loss: float) -> None:
        """A round counts for more, the further the loss has fallen from its peak.

        The rates are set by the largest regrets. Unaided, the weights would barely move once the
        errors had become a thousandth of the first ones.
        """
        seen = self.seen
        # The first loss is that of a forecast made in the dark, and the second replaces it.
        seen.loss = recent(seen.loss, abs(loss), max(seen.rounds - 1, 1.0))
        if seen.rounds > 1:
            seen.peak_loss = max(seen.peak_loss, seen.loss)
            fall = min(seen.peak_loss / (seen.loss + 1e-300), MOST_EMPHASIS)
            seen.emphasis = max(seen.emphasis, fall)

    def set_gate(self, rule: int, gain: float) -> None:
        """Take in by how much the mix beat the favourite, and set the mix's share of the play.

        The lead fades and is taxed. Whatever it is, the mix is played alone for as long as the gate
        has cost more than its budget.
        """
        gate, seen = self.gates[rule], self.seen
        gate[ROUNDS] += 1
        root, usual = math.sqrt(gate[ROUNDS]), seen.steady_loss if rule == STEADY else seen.loss
        tax = max(TAX / root, 0.0 if rule == STEADY else LEAST_GAIN) * usual
        lead = gate[LEAD] * (1 - 1 / gate[ROUNDS]) + gain - tax
        gate[LEAD] = min(max(lead, -DECISIVE * usual), (2 * DECISIVE + root) * usual)
        gate[SHARE] = min(max(gate[LEAD] / (DECISIVE * usual + 1e-300), 0.0), 1.0)
        if gate[COST] > (BUDGET + 2 * TAX * root) * seen.peak_loss:
            gate[SHARE] = 1.0

    def step(self, rule: int, size: float, stood: Array) -> None:
        """Count the regrets in `scratch`, the largest of which has this size."""
        table, before = self.rules[rule], self.gates[rule, LARGEST]
        if not 0 < size < 1e150:
            return
        shrink = LEAP * before / size if size > LEAP * before > 0 else 1.0
        largest = self.gates[rule, LARGEST] = max(before, shrink * size)
        masses = simd.full(0.0)
        for k in range(0, len(self.scratch), simd.WIDTH):
            regret, summed = shrink * simd.load(self.scratch, k), simd.load(table[REGRET], k)
            # Rows whose forecasts were all out before their labels came are not separate evidence.
            since = summed - simd.load_rest(stood, k)
            overlap = simd.load(table[OVERLAP], k) + 2 * regret * since
            most_overlap = simd.maximum(simd.load(table[MOST_OVERLAP], k), overlap)
            squares = simd.load(table[SQUARES], k) + regret**2
            variance = squares + most_overlap
            handicap = DOUBT * simd.sqrt(variance)
            handicap = simd.where(simd.lanes() == -k, -HEAD_START * largest, handicap)
            lead = simd.maximum(summed + regret - handicap, 0.0)
            weight = lead * largest / (variance + largest**2 + 1e-300)
            masses += weight
            simd.store(table[OVERLAP], k, overlap)
            simd.store(table[MOST_OVERLAP], k, most_overlap)
            simd.store(table[REGRET], k, summed + regret)
            simd.store(table[SQUARES], k, squares)
            simd.store(table[WEIGHT], k, weight)
        mass = simd.total(masses)
        if mass > 1e-300:
            olframe.rescale(table[WEIGHT], 1 / mass)
        else:
            table[WEIGHT, 0] = 1.0

    def average(self) -> None:
        """Move the kept weights towards those that the steady members now have."""
        step, share = 1 / max(KEPT_SHARE * self.seen.rounds, 1.0), self.gates[STEADY, SHARE]
        mass = 0.0
        for k in range(len(self.kept)):
            now = share * self.rules[STEADY, WEIGHT, k] + (0.0 if k else 1 - share)
            weight = self.kept[k] + step * (now - self.kept[k])
            self.kept[k] = weight if weight > LEAST_WEIGHT or now > 0 else 0.0
            mass += self.kept[k]
        olframe.rescale(self.kept, 1 / mass)


def horizon_rule(steady: Array, sparing: bool) -> HorizonRule:
    """`steady` says which members are. The first must be, and is the favourite among them."""
    room = olframe.padded(1 + len(steady))
    rules, kept = olframe.zeros(HORIZONS + 1, WEIGHT + 1, room), np.zeros(len(steady))
    rules[:, WEIGHT, 0] = kept[0] = 1.0
    seen = olframe.scalars(rounds=0.0, loss=0.0, peak_loss=0.0, emphasis=1.0, steady_loss=0.0)
    gates, scratch = np.zeros((HORIZONS + 1, SHARE + 1)), olframe.zeros(room)
    gates[1:, SHARE] = 1.0
    return HorizonRule(rules, gates, 1.0 * steady, sparing, kept, seen, scratch)
