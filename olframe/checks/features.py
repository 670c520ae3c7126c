"""What every feature must do."""

import copy
import datetime
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from olframe.checks.verdicts import NotApplicable, require, require_same
from olframe.errors import InputError
from olframe.model.model import Model
from olframe.protocol.feature import ColumnKind, Derived, Feature
from olframe.state.plugins import export_plugin, import_plugin

ROWS, LEARNER = 150, "adagrad"
KINDS: tuple[ColumnKind, ...] = "numbers", "categories", "text", "dates"
_START = datetime.datetime(2024, 2, 27, 22, 30)
_WORDS = "the", "red", "Fox", "ran", "über", "a", "hill", "£5", "far", "away!"
Rows = list[dict[str, Any]]


def _cell(kind: ColumnKind, t: int, random: np.random.Generator) -> Any:
    if t and random.random() < 0.05:
        return None
    if kind == "numbers":
        return round(random.normal(), 2)
    if kind == "dates":
        return _START + datetime.timedelta(hours=7 * t)
    return " ".join(random.choice(_WORDS, 6)) if kind == "text" else f"k{random.integers(4)}"


def _kinds(feature: Feature) -> dict[str, ColumnKind]:
    """A column of each kind, and those that the feature names, of the first kind that it takes."""
    reason = ""
    for kind in KINDS:
        kinds = {f"some {it}": it for it in KINDS} | dict.fromkeys(feature.needs(), kind)
        try:
            feature.derive(dict(kinds))
        except InputError as error:
            reason = str(error)
            continue
        return kinds
    raise NotApplicable(f"the columns that it names cannot all be of one kind: {reason}")


def _table(feature: Feature) -> tuple[Rows, list[float]]:
    """With gaps, and labels that no line fits."""
    random, kinds = np.random.default_rng(0), _kinds(feature)
    rows = [{name: _cell(kind, t, random) for name, kind in kinds.items()} for t in range(ROWS)]
    numbers = [name for name, kind in kinds.items() if kind == "numbers"]
    return rows, [sum(abs(row[it] or 0) for it in numbers) + random.normal() / 10 for row in rows]


def _model(feature: Feature) -> Model:
    return Model(LEARNER, features=[feature])


def _in_turn(model: Model, rows: Rows, labels: list[float]) -> list[float]:
    predictions = []
    for row, label in zip(rows, labels, strict=True):
        predictions.append(model.predict_one(row))
        model.learn_one(row, label)
    return predictions


def _frame(rows: Rows) -> Any:
    import pyarrow as pa  # It is slow to import.

    return pa.Table.from_pylist(rows)


def _cells(feature: Feature) -> Iterator[tuple[Derived, list[Any]]]:
    kinds, rows = _kinds(feature), _table(feature)[0]
    for column in feature.derive(kinds):
        if column.inputs and set(column.inputs) <= kinds.keys():
            cells = ([row[name] for name in column.inputs] for row in rows)
            yield from ((column, each) for each in cells if None not in each)


def makes_something(feature: Feature) -> None:
    learner = _model(feature).stepper.settings.learner
    wraps = feature.around(learner, dict) is not learner
    require(wraps or feature.derive(_kinds(feature)), "it derives no column, and wraps no learner")


def keeps_its_columns_as_others_come(feature: Feature) -> None:
    kinds = _kinds(feature)
    first, later = feature.derive(kinds), feature.derive(kinds | {f"late {it}": it for it in KINDS})
    require(len({it.name for it in first}) == len(first), "two of its columns have one name")
    for column in first:
        require(column in later, f"{column.name} changes, or goes, when the data have more columns")


def derives_cells_of_the_kind_declared(feature: Feature) -> None:
    for column, cells in _cells(feature):
        cell = column.compute(*cells)
        is_counts = isinstance(cell, dict) and all(isinstance(name, str) for name in cell)
        require(is_counts == (column.kind == "counts"), f"{column.name} gave {cell!r}")
        for number in cell.values() if is_counts else [cell]:
            is_fit = isinstance(number, float) if is_counts else isinstance(number, float | int)
            require(is_fit and not math.isinf(number), f"{column.name} gave {cell!r}")


def derives_a_cell_from_its_own_row_alone(feature: Feature) -> None:
    """Rows are computed in any order, and equal rows only once."""
    cases = list(_cells(feature))
    forwards = [repr(column.compute(*cells)) for column, cells in cases]
    for (column, cells), first in zip(cases[::-1], forwards[::-1], strict=True):
        again = repr(column.compute(*cells))
        require(again == first, f"{column.name} gave {first} and then {again} for {cells}")


def gives_one_result_for_dictionaries_and_frames(feature: Feature) -> None:
    rows, labels = _table(feature)
    _in_turn(single := _model(feature), rows, labels)
    whole = _model(feature).partial_fit(frame := _frame(rows), labels)
    require_same(single.predict(frame), whole.predict(frame), "the kept models differ", 1e-9)


def sees_no_label_early_and_predicts_without_changing(feature: Feature) -> None:
    rows, labels = _table(feature)
    half, busy = ROWS // 2, _model(feature)
    expected = _in_turn(_model(feature), rows, labels)[: half + 1]
    predictions = _in_turn(busy, rows[:half], labels[:half])
    busy.predict(_frame(rows[half:]))
    predictions += _in_turn(busy, [rows[half]], [1e6])
    require_same(expected, predictions, "a prediction depends on more than the rows learned")


def resumes_exactly(feature: Feature) -> None:
    require(import_plugin(export_plugin(feature)) == feature, "its parameters do not come back")
    rows, labels = _table(feature)
    _in_turn(model := _model(feature), rows[:70], labels[:70])
    resumed = copy.deepcopy(model)
    first, second = (_in_turn(it, rows[70:], labels[70:]) for it in (model, resumed))
    require_same(first, second, "a model that was saved goes on otherwise")


def predicts_the_sum_of_its_named_terms(feature: Feature) -> None:
    rows, labels = _table(feature)
    model = _model(feature).partial_fit(frame := _frame(rows), labels)
    frozen = model.freeze()
    require_same(model.predict(frame), frozen.predict(frame), "the terms do not add up", 1e-12)
    frozen.to_json()


CHECKS = (
    makes_something,
    keeps_its_columns_as_others_come,
    derives_cells_of_the_kind_declared,
    derives_a_cell_from_its_own_row_alone,
    gives_one_result_for_dictionaries_and_frames,
    sees_no_label_early_and_predicts_without_changing,
    resumes_exactly,
    predicts_the_sum_of_its_named_terms,
)
