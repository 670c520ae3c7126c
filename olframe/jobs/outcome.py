"""What one run over a table came to."""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from olframe.data.cells import quoted
from olframe.data.classes import ManyClasses, spelling
from olframe.data.reader import Reader, Rows
from olframe.data.series import Key, series_name
from olframe.geometry.vectors import Array
from olframe.jobs.findings import GroupFindings
from olframe.jobs.history import Update
from olframe.jobs.outputs import RowOutputs
from olframe.jobs.scoring import Scoreboard
from olframe.jobs.series import Forecasts
from olframe.model.forecaster import Forecaster
from olframe.model.stepping import coordinate_names
from olframe.model.terms import named_terms, shortened
from olframe.options import RunOptions
from olframe.protocol.feature import Term
from olframe.protocol.result import Result

LISTED = 100
"""The most coefficients of a series that the JSON gives, the largest first."""
NAMED_CLASSES = 12


class Outcome:
    """It covers every row of the table, each with the forecast that was issued for it."""

    def __init__(
        self, group: Forecaster, reader: Reader, update: Update, run: RunOptions | None = None
    ) -> None:
        self.group, self.reader, self.update = group, reader, update
        self.scoreboard = Scoreboard(group, reader, run or RunOptions())
        self.counts: Counter[str] = Counter()
        self.outputs: RowOutputs
        self.page: Path | None = None
        """The report, once one is written."""

    def add(self, rows: Rows, forecasts: Forecasts) -> None:
        batch, silent = rows.batch, np.isnan(forecasts.predictions[:, 0])
        if self.group.games[0].classes:
            scored = np.flatnonzero(~np.isnan(forecasts.labels))
            own = forecasts.predictions[scored, forecasts.labels[scored].astype(int)]
            self.counts["of_a_new_class"] += int(np.count_nonzero(own == -np.inf))
        self.scoreboard.add(rows, forecasts)
        counted = {
            "new": forecasts.new,
            "known": ~(forecasts.new | rows.blank),
            "unlabelled": np.isnan(forecasts.labels) & ~silent,
            "without_forecast": silent,
            "missing_values": np.isnan(batch.x.data if batch.sparse else batch.x),
        }
        self.counts.update({name: int(np.count_nonzero(it)) for name, it in counted.items()})

    def finish(self, results: Mapping[Key, list[Result]]) -> None:
        """`results` are the engines', which cover only the rows that were played now."""
        board = self.scoreboard
        board.finish()
        self.findings = GroupFindings(self.group, board.series)
        self.measured = {
            self.model_name(key, level) if len(own) > 1 else series_name(key): _without_loss(
                result.final
            )
            for key, own in results.items()
            for level, result in enumerate(own)
        }
        """By model, the series of the meters that the user asked for."""
        first = next(iter(results.values()))[0]
        alone = first if len(self.measured) == 1 else attrs.evolve(first, final={}, curves={})
        # Those meters' curves count the rounds played now, and so fit only if all the rows are.
        in_step = np.array_equal(alone.curves.get("round", ()), board.curves["round"])
        self.result = attrs.evolve(
            first,
            env=self.reader.name,
            rounds=board.rows,
            final=board.final | _without_loss(alone.final),
            curves=(alone.curves if in_step else {}) | board.curves,
            absent=_without_loss(first.absent) | board.absent,
        )

    def model_name(self, key: Key, level: int) -> str:
        quantiles = self.group.quantiles
        return f"{series_name(key)} q{quantiles[level]}".strip() if quantiles else series_name(key)

    def largest_coefficients(self, key: Key, count: int) -> dict[str, Array]:
        """By short name, with a value for each quantile. Only experts' zeros are listed."""
        terms = [list(map(shortened, own)) for own in self.group.terms(key)]
        if self.group.games[0].classes:
            named = {
                f"{label}: {name}": it
                for label, own in self._by_class(key, terms, count).items()
                for name, it in own.items()
            }
            largest = sorted(named, key=lambda name: -abs(named[name]))[:count]
            return {name: np.array([named[name]]) for name in largest}
        return self._largest(self.group.points(key), terms[0], count)

    def _by_class(self, key: Key, terms: list[list[Term]], count: int) -> dict[str, Any]:
        parts = self.group.classes_of(key), self.group.points(key), terms
        return {
            spelling(label): {
                name: it.item() for name, it in self._largest(point[None], own, count).items()
            }
            for label, point, own in zip(*parts, strict=True)
        }

    def _coefficients_as_json(self, key: Key) -> dict[str, Any]:
        schema, terms = self.group.schema, self.group.terms(key)
        if self.group.games[0].classes:
            return self._by_class(key, terms, LISTED)
        count = schema.features.width if schema.experts else LISTED
        largest = self._largest(self.group.points(key), terms[0], count)
        return {name: _by_quantile(it, self.group.quantiles) for name, it in largest.items()}

    def _largest(self, points: Array, terms: list[Term], count: int) -> dict[str, Array]:
        """Every row of `points` has the same terms."""
        schema = self.group.schema
        sizes = np.abs(points).sum(axis=0)
        places = np.flatnonzero((sizes > 0) | schema.experts)
        if len(places) > count:
            places = np.sort(places[np.argpartition(-sizes[places], count)[:count]])
        names = coordinate_names(schema.features, self.group.games[0].intercept, places)
        named = {name: points[:, at] for name, at in zip(names, places, strict=True)}
        leading = heapq.nlargest(count, terms, key=lambda term: abs(term.coefficient))
        for name, coefficient in named_terms(leading, schema.features).items():
            named[name] = np.full(len(points), coefficient)
        return dict(sorted(named.items(), key=lambda item: -np.abs(item[1]).sum())[:count])

    def notes(self) -> list[str]:
        schema, notes = self.group.schema, []
        if (verdict := self.scoreboard.verdict) and len(verdict.experts) > 1:
            notes.append(f"the best expert is {quoted(next(iter(verdict.experts)))}")
        notes += self._notes_on_rows() + self.findings.notes()
        sides = {"positive": schema.classes.positive, "negative": schema.classes.negative}
        if named := [f"the {side} class is {quoted(it)}" for side, it in sides.items() if it]:
            is_lone = len(named) == 1 and schema.options.positive is None
            doubt = ", but the other label has not come, and may change that: --positive settles it"
            notes.append(", ".join(named) + (doubt if is_lone else ""))
        if isinstance(known := schema.classes, ManyClasses) and (names := known.names):
            listed = [quoted(names[number]) for number in known.shown[:NAMED_CLASSES]]
            listed += [f"and {len(names) - NAMED_CLASSES:,} more"] if names[NAMED_CLASSES:] else []
            notes.append(f"the classes are {', '.join(listed)}")
        first = itertools.islice(self.scoreboard.series, 1) if schema.derivation.plugins else ()
        if any("ramp(" in name for key in first for name in self.largest_coefficients(key, LISTED)):
            notes.append("ramp(x, a, b) goes from 0 at x = a to 1 at x = b, and is flat beyond")
        return notes + self.reader.notes()

    def _notes_on_rows(self) -> list[str]:
        counts, update, experts = self.counts, self.update, self.group.schema.experts
        changed = _rows(update.changed) if update.changed else "old rows"
        fate = "relearned from the file's history" if update.relearn else "kept what was learned"
        causes = {"no expert was awake": experts, "the state no longer holds it": counts["known"]}
        why = "; or ".join(cause for cause, holds in causes.items() if holds)
        others = f"had other {'forecasts' if experts else 'features'} then, which stand"
        silent, strange = counts["without_forecast"], counts["of_a_new_class"]
        facts = {
            f"{_rows(counts['known'])} seen before: not learned twice": counts["known"],
            f"{_rows(update.labelled)} had waited for a label, and got it": update.labelled,
            f"{changed} changed: {fate}": update.changed or update.older_changed,
            f"{_rows(update.other_features)} seen before {others}": (
                update.other_features and not update.relearn
            ),
            f"{_rows(counts['unlabelled'])} with no label: forecast only": counts["unlabelled"],
            f"{_rows(silent)} with no forecast: {why}": silent,
            f"{_rows(strange)} of a class not yet learned: scored as a blind guess": strange,
            f"missing values: {counts['missing_values']:,}": counts["missing_values"],
        }
        return [text for text, holds in facts.items() if holds]

    def as_json(self) -> dict[str, Any]:
        schema, update = self.group.schema, self.update
        by_series = {
            series_name(it): self._coefficients_as_json(it) for it in self.scoreboard.series
        }
        document = self.result.as_json() | {
            "rows": {**self.counts, "labelled_late": update.labelled, "changed": update.changed},
            "weights" if schema.experts else "coefficients": (
                by_series if schema.options.by else by_series[""]
            ),
            "notes": self.notes(),
            "assumption": self.reader.assumption(),
        }
        if len(self.measured) > 1 and any(self.measured.values()):
            document["meters"] = {
                model: {name: it for name, it in final.items() if math.isfinite(it)}
                for model, final in self.measured.items()
            }
        document["findings"] = self.findings.as_json()
        if schema.experts:
            biases = {
                series_name(key): _by_quantile(self.group.biases(key), self.group.quantiles)
                for key in self.scoreboard.series
            }
            document["bias"] = biases if schema.options.by else biases[""]
            verdict = self.scoreboard.verdict
            document["rivals"] = self.scoreboard.rivals
            document["verdict"] = verdict.as_json() if verdict else None
        return document


def _without_loss(by_name: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in by_name.items() if name != "loss"}


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _by_quantile(values: Array, quantiles: tuple[float, ...]) -> Any:
    if not quantiles:
        return float(values[0])
    return {f"q{level}": float(value) for level, value in zip(quantiles, values, strict=True)}
