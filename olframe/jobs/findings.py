"""What a group's learners say of their rows, in words."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from olframe.data.cells import quoted
from olframe.model.document import Key
from olframe.model.forecaster import Forecaster
from olframe.model.stepping import coordinate_names

NOTABLE = 1.05
"""Both losses are shown if one is more than this many times the other."""
NAMED = 5
"""The most wild columns that a note names."""


class GroupFindings:
    """Summed over the series. Like the states, it covers earlier runs too."""

    def __init__(self, group: Forecaster, keys: Iterable[Key]) -> None:
        self._group, self._experts = group, group.schema.experts
        found = group.findings(keys)
        wild = sum((Counter(it.wild_values) for it in found if it.wild_values), Counter[int]())
        names = coordinate_names(group.schema.features, group.games[0].intercept, sorted(wild))
        self.wild_values = Counter(dict(zip(names, map(wild.get, sorted(wild)), strict=True)))
        self.wild_labels = sum(it.wild_labels for it in found)
        examples = [it.last_wild_label for it in found if it.last_wild_label is not None]
        self._example = f", such as {examples[-1]:g}" if examples else ""
        self.sorted_labels = bool(found) and all(it.sorted_labels for it in found)
        self.compared_rows = sum(it.compared_rows for it in found)
        count = sum(it.compared_rows for it in found) or math.nan
        self.played_loss = sum(it.compared_rows * (it.played_loss or 0) for it in found) / count
        self.kept_loss = sum(it.compared_rows * (it.kept_loss or 0) for it in found) / count

    def notes(self) -> list[str]:
        notes = []
        if self.wild_values:
            named = [f"{quoted(it)} ({n:,})" for it, n in self.wild_values.most_common(NAMED)]
            if len(self.wild_values) > NAMED:
                named.append(f"and {len(self.wild_values) - NAMED:,} more")
            what = "forecasts" if self._experts else "values"
            notes.append(f"wild {what}, set aside: {', '.join(named)}")
        if self.wild_labels:
            notes.append(f"wild labels, not learned: {self.wild_labels:,}{self._example}")
        if self.sorted_labels:
            notes.append(
                "the labels only rise, or only fall. If the rows were sorted by label, the loss"
                " above is too good and the model may be poor: shuffle them and learn again"
            )
        if not 1 / NOTABLE <= self.kept_loss / (self.played_loss or math.nan) <= NOTABLE:
            notes += self._both_losses()
        return notes

    def _both_losses(self) -> list[str]:
        played, kept, score = self.played_loss, self.kept_loss, "loss"
        if not (played > 0 and math.isfinite(kept)):
            return []
        if self._group.games[0].loss.quadratic:
            played, kept, score = math.sqrt(played), math.sqrt(kept), "RMSE"
        return [
            f"on {self.compared_rows:,} rows learned, the {score} is {played:.4g} if labels come as"
            f" soon as they did here, and {kept:.4g} for the kept model, which `predict` uses for"
            " rows far ahead. If your labels come later, say so with --block or --delay"
        ]

    def as_json(self) -> dict[str, Any]:
        losses = {"played_loss": self.played_loss, "kept_loss": self.kept_loss}
        return {
            "wild_values": dict(self.wild_values),
            "wild_labels": self.wild_labels,
            "sorted_labels": self.sorted_labels,
            "compared_rows": self.compared_rows,
            **{name: value for name, value in losses.items() if math.isfinite(value)},
        }
