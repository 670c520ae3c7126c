"""The softmax loss, learned by a copy of any learner for each class.

With scores z, the loss as a function of z_k alone is the logistic loss of z_k − ln Σ_{j≠k} exp(z_j)
plus a constant, and its label is +1 if the row is of class k. Each copy is given that loss, so
together they follow the multinomial model's own gradient.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from olframe.engine import states
from olframe.geometry.vectors import Array, fill
from olframe.jit import compiled, kernel, scalars
from olframe.jit.alike import Alike, member
from olframe.protocol.loss import LossRoutine
from olframe.protocol.rows import Feedback, Row

# The note has a part for each class. A class that came later has zeros there.
WAS_MET, SCORE, OWN_NOTE = range(3)
SORTED_ROWS = 16
"""Classes that come one after another show a sorted table, if each has had so many on average."""


@compiled
class Classwise(NamedTuple):
    """A class takes no part until it is `met`, so making room for it early changes nothing."""

    members: Alike
    met: Array
    seen: Any
    scratch_due: Array
    scratch_scores: Array
    scratch: Array

    def predict(self, row: Row, note: Array) -> float:
        """The forecast is the note's scores. Their total size lets the loop see a divergence."""
        size, magnitude = len(note) // len(self.met), 0.0
        for k in range(len(self.met)):
            part = note[k * size : (k + 1) * size]
            part[WAS_MET] = self.met[k]
            part[SCORE] = member(self.members, k).predict(row, part[OWN_NOTE:])
            magnitude += abs(part[SCORE])
        return magnitude

    def update(self, row: Row, feedback: Any) -> bool:
        """The loss in `feedback` is a `ClassLoss`."""
        met, scores, label = self.met, self.scratch_scores, int(feedback.label)
        if not 0 <= label < len(met):
            return False
        met[label], size, best = True, len(feedback.note) // len(met), label
        self.seen.runs += label != self.seen.last
        self.seen.rounds, self.seen.last = self.seen.rounds + 1, label
        for k in range(len(met)):
            scores[k] = feedback.note[k * size + SCORE] if met[k] else -math.inf
        for k in range(len(met)):
            best = k if scores[k] > scores[best] else best
        top, rivals = scores[best], _log_sum_without(scores, best)
        everyone, due = 1 + math.exp(rivals - top), False
        # While there is one class, it stands against the next to come, whose score will be 0.
        rivals = rivals if rivals > -math.inf else 0.0
        for k in range(len(met)):
            if not met[k]:
                continue
            rest = rivals if k == best else top + math.log(everyone - math.exp(scores[k] - top))
            start, stop = k * size + OWN_NOTE, (k + 1) * size
            note = feedback.note[start:stop]
            issued = feedback.issued[start:stop] if feedback.issued[k * size + WAS_MET] else note
            side, loss = 1.0 if k == label else -1.0, feedback.loss.one_class
            own = Feedback(scores[k], side, feedback.weight, note, issued, loss, -rest)
            self.scratch_due[k] = member(self.members, k).update(row, own)
            due |= self.scratch_due[k]
        return due

    def iterate(self, out: Array) -> None:
        """For each coordinate, the largest of the classes' coefficients, with its sign."""
        fill(out, 0.0)
        for k in range(len(self.met)):
            if self.met[k]:
                member(self.members, k).iterate(self.scratch)
                for j in range(len(out)):
                    out[j] = self.scratch[j] if abs(self.scratch[j]) > abs(out[j]) else out[j]

    def with_more(self, members: Iterable[Any]) -> "Classwise":
        everyone = Alike((*self.members, *members))
        met = np.pad(self.met, (0, len(everyone) - len(self.met)))
        due, scores = np.zeros(len(met), bool), np.zeros(len(met))
        return Classwise(everyone, met, self.seen, due, scores, self.scratch)

    def refresh_members(self) -> "Classwise":
        pairs = zip(self.members, self.scratch_due, strict=True)
        return self._replace(members=Alike(states.refresh(it) if due else it for it, due in pairs))

    def inherit(self, old: "Classwise") -> "Classwise":
        pairs = zip(self.members, old.members, old.met, strict=True)
        members = Alike(states.inherit(new, own) if met else new for new, own, met in pairs)
        return self._replace(members=members, met=old.met, seen=old.seen)

    def findings(self) -> dict[str, Any]:
        """The members' own losses and labels are those of one class, and would mislead."""
        classes, seen = int(self.met.sum()), self.seen
        first = states.findings(self.members[self.met.argmax()])
        return {
            **{name: first.get(name, {}) for name in ("wild_values", "gap_codes")},
            "sorted_labels": bool(1 < classes == seen.runs <= seen.rounds / SORTED_ROWS),
            "compared_rows": 0,
            "played_loss": None,
            "kept_loss": None,
        }


def classwise(members: Iterable[Any], dim: int) -> Classwise:
    seen = scalars(rounds=0, runs=0, last=-1)
    none = np.zeros(0, bool)
    return Classwise(Alike(), none, seen, none, none, np.zeros(dim)).with_more(members)


@compiled
class ClassLoss(NamedTuple):
    """The softmax loss as the compiled loop calls it."""

    one_class: LossRoutine
    scratch_scores: Array

    def of_issued(self, prediction: float, note: Array, label: float) -> float:
        scores, known = self.scratch_scores, 0
        if not (0 <= label < len(scores) and label == int(label)):
            return math.nan
        size = len(note) // len(scores)
        for k in range(len(scores)):
            scores[k] = note[k * size + SCORE] if note[k * size + WAS_MET] else -math.inf
            known += scores[k] > -math.inf
        own = scores[int(label)]
        return _log_sum_without(scores, -1) - own if own > -math.inf else math.log(known + 1.0)


@kernel
def _log_sum_without(scores: Array, left_out: int) -> float:
    top, total = -math.inf, 0.0
    for k in range(len(scores)):
        top = top if k == left_out else max(top, scores[k])
    if top == -math.inf:
        return top
    for k in range(len(scores)):
        total += 0.0 if k == left_out else math.exp(scores[k] - top)
    return top + math.log(total)


def scores_in(notes: Array, classes: int) -> Array:
    """By row and class. A class that had not been met has −∞."""
    parts = notes.reshape(len(notes), classes, notes.shape[1] // classes)
    return np.where(parts[:, :, WAS_MET] > 0, parts[:, :, SCORE], -math.inf)


def fitted(values: Array, size: int) -> Array:
    """With the last axis cut or filled with zeros, as for notes from before some classes came."""
    if values.shape[-1] == size:
        return values
    out = np.zeros((*values.shape[:-1], size))
    out[..., : values.shape[-1]] = values[..., :size]
    return out
