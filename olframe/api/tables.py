"""A job over a path or a frame, as the command line would run it."""

import functools
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from olframe.api import framing
from olframe.api.arrays import block_numbers
from olframe.api.run import Run
from olframe.data.classes import ManyClasses, spelling
from olframe.data.frames import Frame
from olframe.data.matrices import is_table, numeric
from olframe.errors import InputError
from olframe.jobs.outputs import RowOutputs
from olframe.jobs.running import Request, predict_table, run_job
from olframe.model.forecaster import Forecaster
from olframe.options import PREDICT, given_options
from olframe.registry.specs import describe

LABELS, SAMPLE_WEIGHTS, BLOCKS = "labels", "sample weights", "blocks"
"""The columns that hold what was given beside a frame."""


def fit(
    command: str,
    data: Any,
    y: Any,
    given: dict[str, Any],
    subscribers: Sequence[Any],
) -> Run:
    source = _source(data, y, given)
    outcome = run_job(Request.of(command, source, given, kept=True), subscribers)
    result, group, frame = outcome.result, outcome.group, _frame_of(source, data)
    figures = {result.learner: result.final} | outcome.scoreboard.rivals
    if len(outcome.measured) > 1:
        figures |= {f"{result.learner}, {name}": it for name, it in outcome.measured.items() if it}
    tables = {
        "coefficients": functools.partial(
            framing.coefficients, frame, group, outcome.reader.roles.by
        ),
        "scores": functools.partial(framing.scores, frame, figures),
    }
    if verdict := outcome.scoreboard.verdict:
        tables["series"] = functools.partial(framing.parts, frame, "series", verdict.by_series)
        tables["horizons"] = functools.partial(framing.parts, frame, "horizon", verdict.by_horizon)
    notes = [*outcome.notes(), *outcome.scoreboard.premises()]
    fields = _by_row(frame, group, outcome.outputs, tables)
    return Run.of(result, notes=notes, verdict=verdict, **fields)


def predict(data: Any, options: Mapping[str, Any]) -> Run:
    given, began = given_options(PREDICT, options), time.perf_counter()
    source = _source(data, None, given)
    group, reader, outputs = predict_table(Request.of(PREDICT, source, given, kept=True))
    parts = _by_row(_frame_of(source, data), group, outputs, {})
    return Run(
        learner=describe(group.settings.learner),
        env=reader.name,
        rounds=len(parts["predictions"]),
        seed=0,
        final={},
        curves={},
        absent={},
        remarks={},
        announcements=[],
        seconds=time.perf_counter() - began,
        interrupted=False,
        player=group.contestant(),
        notes=reader.notes(),
        **parts,
    )


def _source(data: Any, y: Any, given: dict[str, Any]) -> Path | Frame:
    """What has a value for each row becomes a column, which `given` then names."""
    beside = {}
    if y is not None:
        beside[LABELS], given["target"] = y, LABELS
    if np.ndim(given.get("sample_weight", 0)):
        beside[SAMPLE_WEIGHTS], given["sample_weight"] = given["sample_weight"], SAMPLE_WEIGHTS
    if np.ndim(given.get("block", 0)):
        beside[BLOCKS], given["block"] = block_numbers(given["block"], 0), BLOCKS
    if isinstance(data, str | os.PathLike):
        if beside:
            raise InputError(f"a file holds its own {next(iter(beside))}: name their column")
        source: Path | Frame = Path(data)
    elif is_table(data) or hasattr(data, "collect"):
        source = Frame(data, beside)
    elif y is None and "state" not in given:
        raise InputError("give the labels beside an array, or a frame or a path with a target")
    else:
        source = Frame(_columns(data), beside)
    awake = given.get("awake")
    if awake is not None and not isinstance(awake, str | os.PathLike):
        names = source.names if isinstance(source, Frame) else None
        given["awake"] = Frame(awake if is_table(awake) else _columns(awake, names))
    return source


def _columns(matrix: Any, names: Sequence[str] | None = None) -> pa.Table:
    if hasattr(matrix, "tocsr"):
        raise InputError("a sparse matrix takes only the options of one model: see Model")
    x = numeric(matrix, "rows")
    if x.ndim != 2 or (names and len(names) != x.shape[1]):
        raise InputError(f"an array of shape {x.shape} does not fit the table: give a frame")
    return pa.table(list(x.T), list(names or map(str, range(x.shape[1]))))


def _frame_of(source: Path | Frame, data: Any) -> Frame | None:
    return source if isinstance(source, Frame) and not isinstance(data, np.ndarray | list) else None


def _by_row(
    frame: Frame | None,
    group: Forecaster,
    outputs: RowOutputs,
    others: Mapping[str, Callable[[], Any]],
) -> dict[str, Any]:
    """The fields of a `Run` that come from a job's outputs."""
    keys, table, rows = outputs.carried, outputs.predictions.table(), outputs.input_rows
    levels = len(outputs.quantiles) or 1
    tables = {"predictions": functools.partial(framing.by_row, frame, table, keys, 1, rows)}
    model, columns = group.for_python(), table.columns[len(keys) :]
    if isinstance(known := group.schema.classes, ManyClasses):
        by_name = dict(zip(np.take(known.names, known.shown), columns[1:], strict=True))
        chances = [by_name[spelling(label)] for label in model.classes]
        predictions = np.array(chances).reshape(len(chances), len(table)).T
        return {"predictions": predictions, "model": model, "tables": {**tables, **others}}
    predictions = np.column_stack(columns)
    shape = predictions.shape if outputs.quantiles else predictions.shape[:1]
    fields = {"predictions": predictions.reshape(shape), "model": model}
    if group.schema.experts:
        table, width = outputs.weights.table(), group.schema.features.width
        values = np.column_stack(table.columns[len(keys) + bool(outputs.quantiles) :])
        fields["weights"] = values[:, :width].reshape(*shape, width)
        fields["bias"] = values[:, width:].sum(axis=1).reshape(shape)
        tables["weights"] = functools.partial(framing.by_row, frame, table, keys, levels, rows)
    return fields | {"tables": {**tables, **others}}
