"""Tells a glitch among the labels from an extreme that is real."""

import math
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.constants import (
    ALIKE,
    LONGEST_GLITCH,
    OPENING,
    OPENINGS,
    SETTLED,
    WILD_LABEL,
    WILD_OPENING_LABEL,
)

REMEMBERED = 4
"""How many wild labels are remembered, in case more of their kind come."""


@olframe.compiled
class LabelGuard(NamedTuple):
    """A label is wild if its error is several times the largest of the last half of the rounds.

    It is then not learned, with two exceptions. A long run of them is a real change. And the third
    of a kind shows that such extremes recur: the errors withheld are then added to the next few of
    that kind, so that the labels learned have the mean of the labels seen. A wild label such as
    9999 or −999.9 is a code for a gap, and is no exception however often it comes.
    """

    withheld: Array
    opening: Array
    seen: Any
    found: Any

    def admit(self, label: float, error: float, plausible: bool) -> float:
        """What to add to the label to learn it, or NaN if it is wild and not `plausible`."""
        seen, size = self.seen, abs(error)
        # The largest of very few errors may be small by chance.
        margin = WILD_LABEL * (1 + SETTLED**2 / 2 / max(seen.rounds, 1) ** 2)
        reach = margin * max(seen.largest, seen.largest_before)
        wild = size > reach > 1e-12 * abs(label - error) and not plausible
        if wild and _is_all_nines(label):
            self.found.wild_labels += 1
            self.found.last_wild_label = label
            return math.nan
        seen.run = seen.run + 1 if wild else 0
        alike = 0
        for earlier in self.withheld:
            alike += 1 / ALIKE <= earlier / error <= ALIKE if wild else False
        if wild and seen.run <= LONGEST_GLITCH and (alike < 2 or seen.run > 1):
            if seen.run == 1:
                self.withheld[seen.episodes % REMEMBERED] = error
                seen.episodes += 1
            self.found.wild_labels += 1
            self.found.last_wild_label = label
            return math.nan
        if seen.run > LONGEST_GLITCH:
            self.withheld[(seen.episodes - 1) % REMEMBERED] = 0.0
            self.found.wild_labels -= LONGEST_GLITCH
        seen.rounds += 1
        if seen.rounds & (seen.rounds - 1) == 0 and seen.rounds > SETTLED:
            seen.largest_before, seen.largest = seen.largest, 0.0
        seen.largest = max(seen.largest, size)
        return self.repayment(error)

    def repayment(self, error: float) -> float:
        seen, paid = self.seen, 0.0
        if seen.owed * error > 0 and ALIKE * abs(error) >= seen.owed_size:
            paid = math.copysign(min(abs(seen.owed), abs(error)), error)
            seen.owed -= paid
        for k in range(REMEMBERED):
            earlier = self.withheld[k]
            if earlier * error > 0 and abs(earlier) <= ALIKE * abs(error):
                seen.owed, seen.owed_size, self.withheld[k] = seen.owed + earlier, abs(earlier), 0.0
                self.found.wild_labels -= 1
        return paid

    def record(self, value: float) -> bool:
        """Keep a number for each of the first labels. Say whether it is time to audit them."""
        if not 1 <= self.seen.rounds <= OPENING:
            return False
        self.opening[self.seen.rounds - 1] = value
        self.seen.audit_due = self.seen.rounds == OPENING and self.found.restarts < OPENINGS
        return self.seen.audit_due

    def audit(self, measured: bool) -> int:
        """How many of those numbers, two at most, dwarf the others. Classes never do."""
        self.seen.audit_due = False
        distances = np.sort(np.abs(self.opening - np.median(self.opening)))
        reach = WILD_OPENING_LABEL * distances[-3]
        wild = int(np.sum(distances > reach)) if measured and reach > 0 else 0
        if wild:
            self.found.wild_labels += wild
            self.found.last_wild_label = math.nan
        return wild

    def restarted(self) -> "LabelGuard":
        self.found.restarts += 1
        return label_guard()._replace(found=self.found)

    def findings(self) -> dict[str, Any]:
        count, last = max(int(self.found.wild_labels), 0), float(self.found.last_wild_label)
        known = count > 0 and not math.isnan(last)
        return {"wild_labels": count, "last_wild_label": last if known else None}


@olframe.kernel
def _is_all_nines(label: float) -> bool:
    """With at least two before the point."""
    if not 99 <= abs(label) < 1e12:
        return False
    shortfall = 10.0 ** np.ceil(math.log10(abs(label))) - abs(label)
    places = -math.log10(shortfall + 1e-300)
    return -0.5 < places < 4.5 and abs(places - np.rint(places)) < 1e-6


def label_guard() -> LabelGuard:
    seen = olframe.scalars(
        rounds=0,
        run=0,
        episodes=0,
        largest=0.0,
        largest_before=0.0,
        owed=0.0,
        owed_size=0.0,
        audit_due=False,
    )
    found = olframe.scalars(wild_labels=0, last_wild_label=0.0, restarts=0)
    return LabelGuard(np.zeros(REMEMBERED), np.zeros(OPENING), seen, found)


@olframe.kernel
def repaid(feedback: olframe.Feedback, extra: float) -> olframe.Feedback:
    """The same round with its forecasts moved, as if the label were larger by `extra`."""
    prediction, label, weight, note, issued, loss, offset = feedback
    return olframe.Feedback(prediction, label, weight, note, issued, loss, offset - extra)
