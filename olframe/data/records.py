"""Dictionaries, read as the rows of a table are."""

import copy
import datetime
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np

from olframe.data.cells import CellError, category, folded, is_missing, is_real, quoted, tidy
from olframe.data.derivation import computed
from olframe.data.kinds import (
    DATE_NAMES,
    NO_EXPERTS,
    WRITTEN_INDEX,
    Kind,
    is_free_text,
    is_sentence,
    kind_of_text,
)
from olframe.data.moments import is_readable, read_moments
from olframe.data.schema import Schema
from olframe.errors import InputError
from olframe.protocol.feature import ColumnKind

Cells = dict[str, float | str]
"""A row by column: a number, NaN for a gap, or text: a category, free text or a date."""
_DATES = datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64
_ADDRESS = re.compile(r"\d+(\.\d+){3}")
"""One cell cannot show that 192.168.100.200 is billions."""
LEAST_DATE = 1000
"""A smaller number under the key `date` is a count of that word."""
TRIAL_CELLS = 20
"""A key of categories is judged again, as a table's column is, by this many of its first cells."""
MOST_SHOWN = 1000
"""Beyond so many keys of numbers, feature plugins are told of a new one only if they name it."""


def is_record(row: Any) -> bool:
    """Whether it is a dictionary or a pandas Series, and not a table that has keys too."""
    return hasattr(row, "keys") and not (hasattr(row, "columns") or hasattr(row, "tocsr"))


class RecordReader:
    """A key's kind is that of its first value, where a table's column is judged by many."""

    def __init__(self, schema: Schema) -> None:
        self.schema, options = schema, schema.options
        unused = [*options.ignore, *(it for names in options.roles.values() for it in names)]
        self._unused, self._only = set(map(folded, unused)), set(map(folded, options.only))
        self._times = set(map(folded, options.time))
        self._categorical = set(map(folded, options.categorical))
        notation = schema.notation(learning=False)
        self._missing, self._missing_numbers = notation.missing, notation.missing_numbers
        self.takes_numbers_as_they_are = not (options.ignore or options.only or options.missing)

    def read(self, row: Mapping[Any, Any], learning: bool) -> Cells:
        """The cells that count. Reading them again gives the same."""
        try:
            return self._read(row, learning)
        except OverflowError:
            raise InputError("a number in the row is too large for a float") from None

    def _read(self, row: Mapping[Any, Any], learning: bool) -> Cells:
        features = self.schema.features
        plain = features.numbers.keys() if self.takes_numbers_as_they_are else frozenset[str]()
        if type(row) is dict and row.keys() <= plain and set(map(type, row.values())) == {float}:
            return row.copy()
        cells: Cells = {}
        for key, value in row.items():
            if type(value) in (float, int) and key in plain:
                cells[key] = float(value)
                continue
            date = self._date(key, value)
            if (name := date[0] if date else self._name(key)) is None:
                continue
            if (cell := date[1] if date else self._cell(name, value, learning)) is not None:
                if name in cells:
                    raise InputError(f"two keys of the row stand for the column {quoted(name)}")
                cells[name] = cell
        return cells

    def encode(self, cells: Cells, learning: bool) -> dict[int, float]:
        """Values by coordinate. An expert that is new has one even if it is not learned."""
        schema, features = self.schema, self.schema.features
        if features.nameless:
            return {features.position(name): float(value) for name, value in cells.items()}
        if learning:
            self._admit(cells)
        counts: dict[str, dict[str, float]] = {}
        if schema.derivation.columns:
            cells, counts = self._derived(cells, learning)
        if learning:
            self._add_categories(cells, counts)
        numbers = features.numbers
        entries = {
            numbers[name]: value
            for name, value in cells.items()
            if name in numbers and not isinstance(value, str)
        }
        known = len(entries)
        if known < len(numbers):
            present = {name for name, value in cells.items() if not isinstance(value, str)}
            entries |= {numbers[name]: math.nan for name in schema.gaps(present, known)}
        if known < len(cells):
            self._add_others(cells, entries)
        for column, amounts in counts.items():
            for name, amount in amounts.items():
                if (place := features.place_of_category(column, name)) >= 0:
                    entries[place] = entries.get(place, 0.0) + amount
        if learning and not schema.experts:
            row = {k: it for k, it in cells.items() if k in numbers and not isinstance(it, str)}
            schema.keys.count_row(row, len(numbers))
        return entries

    def _derived(self, cells: Cells, learning: bool) -> tuple[Cells, dict[str, dict[str, float]]]:
        """The cells with derived numbers and without replaced text; and the derived counts."""
        schema, derivation = self.schema, self.schema.derivation
        known: dict[str, Any] = {name: cells.get(name) for name in derivation.inputs}
        for name, cell in known.items():
            if isinstance(cell, str) and derivation.sources.get(name) == "dates":
                try:
                    times = schema.times if learning else copy.copy(schema.times)
                    known[name] = read_moments([cell], times)[0]
                except CellError as error:
                    raise InputError(f"{quoted(name)}: {error.problem}") from None
            elif isinstance(cell, str) != (name in schema.features.categories):
                known[name] = None
        cells, counts = {k: it for k, it in cells.items() if k not in derivation.replaced}, {}
        for name, column in derivation.columns.items():
            known[name] = computed(column, [known[it] for it in column.inputs])
            if column.kind == "numbers":
                cells[name] = known[name]
            else:
                counts[name] = known[name]
        return cells, counts

    def _add_others(self, cells: Cells, entries: dict[int, float]) -> None:
        features = self.schema.features
        for name, value in cells.items():
            if isinstance(value, str):
                place = (
                    features.place_of_category(name, value) if name in features.categories else -1
                )
                if place >= 0:
                    entries[place] = entries.get(place, 0.0) + 1.0
            elif (place := features.place_of_number(name)) >= 0:
                entries[place] = value
            elif self.schema.experts:
                entries[len(entries)] = value

    def _admit(self, cells: Cells) -> None:
        """Tell the schema of the row's new columns."""
        schema, features, derivation = self.schema, self.schema.features, self.schema.derivation
        texts = {name: value for name, value in cells.items() if isinstance(value, str)}
        news = []
        if new := [name for name in cells if name not in features.numbers and name not in texts]:
            news += [name for name in new if name not in features.categories]
            features.add_columns(news, ())
            if not schema.experts:
                empty = (name for name in new if is_missing(cells[name]))
                features.undecided.update(name for name in empty if name in features.numbers)
        if features.undecided:
            filled = [
                name for name, it in cells.items() if name not in texts and not is_missing(it)
            ]
            news += features.undecided.intersection(filled)
            features.undecided.difference_update(filled)
        if len(features.numbers) > MOST_SHOWN:
            news = [name for name in news if name in derivation.needs]
        sources: dict[str, ColumnKind] = {}
        for name, text in texts.items():
            if name in derivation.on_trial:
                sources |= self._try(name, text)
            elif name not in features.categories and name not in derivation.sources:
                news.append(name)
                sources |= self._admit_text(name, text)
        if (news or sources) and not schema.experts:
            derivation.meet(features, sources)
        if not schema.keys.rows:
            lacking = "which the first row lacks: give that key, as None if it is missing"
            derivation.require_needs(features, lacking)

    def _admit_text(self, name: str, text: str) -> dict[str, ColumnKind]:
        if self._date(name, text):
            return {name: "dates"}
        self.schema.features.add_columns((), [name])
        if folded(name) in self._categorical:
            return {}
        return {name: "text"} if is_sentence(text) else self._try(name, text)

    def _try(self, name: str, text: str) -> dict[str, ColumnKind]:
        """Free text may open with a short cell. It is then read as words once that is clear."""
        derivation = self.schema.derivation
        derivation.on_trial = trials = dict(derivation.on_trial)
        trials[name] = [*trials.get(name, ()), text]
        is_text = len(trials[name]) >= TRIAL_CELLS and is_free_text(trials.pop(name))
        return {name: "text"} if is_text else {}

    def _add_categories(self, cells: Cells, counts: dict[str, dict[str, float]]) -> None:
        features = self.schema.features
        for column in features.categories:
            if isinstance(cell := cells.get(column), str):
                features.add_category(column, cell)
            for name in counts.get(column, ()):
                features.add_category(column, name)

    def _date(self, key: Any, value: Any) -> tuple[str, str] | None:
        """A column of dates and its cell, where there are feature plugins to make use of it."""
        schema, features = self.schema, self.schema.features
        if not schema.derivation.plugins or key in features.categories:
            return None
        lower = folded(name := unicodedata.normalize("NFC", str(key)))
        is_left_out = lower in self._unused or (self._only and lower not in self._only)
        if (is_left_out and lower not in self._times) or lower in self._categorical:
            return None
        name, text = schema.columns.get(lower, name), category(value, self._missing)
        if schema.derivation.sources.get(name) == "dates":
            return name, text or ""
        if text is None or (name in features.numbers and name not in features.undecided):
            return None
        is_dated = self._kind(name, value) == "dates" or self._is_dated(name, value)
        return (name, text) if is_dated and is_readable(text) else None

    def _name(self, key: Any) -> str | None:
        """The column that a key stands for, or None if it is left out."""
        schema, name = self.schema, unicodedata.normalize("NFC", str(key))
        lower = folded(name)
        if lower in self._unused or (self._only and lower not in self._only):
            return None
        if name in schema.derivation.columns:
            raise InputError(f"the model makes a column {quoted(name)} itself: give ignore")
        if name in schema.features.numbers or name in schema.features.categories:
            return name
        name = schema.columns.get(lower, name)
        if name in schema.left_out or not name or WRITTEN_INDEX.fullmatch(name):
            return None
        no_forecast = schema.experts and lower in NO_EXPERTS and not self._only
        return None if no_forecast and name not in schema.features.numbers else name

    def _cell(self, name: str, value: Any, learning: bool) -> float | str | None:
        features = self.schema.features
        if isinstance(value, str) and value in features.categories.get(name, ()):
            return value
        is_number = name in features.numbers and name not in features.undecided
        if name in features.categories or folded(name) in self._categorical:
            text = category(value, self._missing)
            if not is_number or text in features.categories.get(name, ()):
                return text
        kind = self._kind(name, value)
        if kind == "empty":
            return math.nan
        if is_number or (kind == "numbers" and not self._is_dated(name, value)):
            return self._number(name, value, learning)
        if kind == "text" and not self.schema.experts and folded(name) not in DATE_NAMES:
            return category(value, self._missing)
        return None

    def _kind(self, name: str, value: Any) -> Kind:
        if isinstance(value, str):
            if _ADDRESS.fullmatch(text := tidy(value)) and self.schema.options.decimal != ",":
                return "text"
            return "empty" if text in self._missing else kind_of_text(text)
        if is_missing(value):
            return "empty"
        if isinstance(value, _DATES):
            return "dates"
        if is_real(value):
            return "numbers"
        raise InputError(f"{name}: {value!r} is not a real number, nor text")

    def _is_dated(self, name: str, value: Any) -> bool:
        return folded(name) in DATE_NAMES and not (is_real(value) and value < LEAST_DATE)

    def _number(self, name: str, value: Any, learning: bool) -> float:
        advice = "" if self.schema.experts else "; for a key of text, give categorical"
        number = float(value) if is_real(value) else self.parse(name, str(value), learning, advice)
        return math.nan if number in self._missing_numbers else number

    def parse(self, name: str, text: str, learning: bool, advice: str = "") -> float:
        """A number that is written as text."""
        if self.schema.options.decimal != "," and text.isascii() and "_" not in text:
            try:
                return math.nan if text in self._missing else float(text)
            except ValueError:
                pass
        notation = self.schema.notation(learning)
        notation.observe([text])
        try:
            return notation.read(name, [text], advice)[0]
        except CellError as error:
            raise InputError(f"{quoted(name)}: {error.problem}") from None
