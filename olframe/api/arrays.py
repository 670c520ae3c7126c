"""One model over rows in memory, with their labels beside them. It keeps no ledger."""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from olframe.api.judging import verdict_on, witnesses
from olframe.api.run import Run
from olframe.data.matrices import batches_of, is_table, numeric
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.model.bias import bias
from olframe.model.forecaster import OneModel
from olframe.model.model import CELL_OPTIONS, Model
from olframe.model.stepping import coordinate_names
from olframe.options import ModelOptions
from olframe.protocol.parameters import whole

_BY_ROW = "sample_weight", "awake", "block"
_OF_ONE_MODEL = {
    "learner",
    "loss",
    "classes",
    "domain",
    "no_intercept",
    "delay",
    "meter",
    "debug",
    *CELL_OPTIONS,
}


def takes_rows(data: Any, given: Mapping[str, Any]) -> bool:
    """Whether the call needs nothing that only a job does."""
    paths = [data, *(given.get(name) for name in _BY_ROW)]
    if any(isinstance(it, str | os.PathLike) for it in paths) or given.keys() - {
        *_OF_ONE_MODEL,
        *_BY_ROW,
    }:
        return False
    if not is_table(data):
        return True
    from olframe.data.frames import Frame
    from olframe.data.order import has_backward_dates

    return not has_backward_dates(Frame(data).possible_dates())


def fit_rows(
    experts: bool,
    X: Any,
    y: Any,
    given: Mapping[str, Any],
    keep_weights: bool,
    subscribers: Sequence[Any],
) -> Run:
    model = Model(
        given.get("learner"),
        given.get("loss"),
        intercept=False if "no_intercept" in given else None,
        experts=experts,
        domain=given.get("domain"),
        classes=given.get("classes"),
        meters=given.get("meter", ()),
        subscribers=subscribers,
        debug="debug" in given,
        **{name: given[name] for name in CELL_OPTIONS if name in given},
    )
    stepper, (x, labels) = model.stepper, model.encode(X, y)
    if 0 in x.shape:
        raise InputError(f"there is nothing to learn from a table of shape {x.shape}")
    weight, awake = (numeric(given[it], "weights") if it in given else None for it in _BY_ROW[:2])
    if keep_weights and stepper.game.classes:
        raise InputError("keep_weights is not for the softmax loss, which has many points a row")
    fields = x, labels, weight, awake, block_numbers(given.get("block"), len(labels))
    issued = stepper.empty_predictions(len(labels))
    weights = np.zeros((len(labels), stepper.game.intercept + x.shape[1])) if keep_weights else None
    delay = stepper.queue.delay = ModelOptions(delay=given.get("delay", 0)).delay
    stepper.start("table", len(labels), x.shape[1], queued=True)
    model.learn_batches(batches_of(*fields), issued, weights)
    stepper.flush()
    result = model.finish()
    model.observe()
    stepper.queue.seen = 0
    predictions = stepper.game.loss.output(issued)
    columns: dict[str, Any] = {"predictions": {"prediction": predictions}}
    if stepper.game.classes:
        predictions = predictions[:, stepper.classes()[1]]
        columns["predictions"] = issued
    rest = bias(predictions, weights, x) if experts and weights is not None else None
    if weights is not None:
        names = coordinate_names(
            model.schema.features, stepper.game.intercept, range(weights.shape[1])
        )
        columns["weights"] = dict(zip(names, weights.T, strict=True))
        columns["weights"] |= {"bias": rest} if rest is not None and rest.any() else {}
    source = X if is_table(X) else None
    tables = {
        name: functools.partial(_table, name, source, model, result, columns)
        for name in (*columns, "coefficients", "scores")
    }
    verdict = None
    if experts:
        names = coordinate_names(model.schema.features, False, range(x.shape[1]))
        judged = fields, witnesses(fields), predictions, stepper.game.loss, names, delay
        verdict = functools.partial(verdict_on, *judged)
    by_row = {"predictions": predictions, "weights": weights, "bias": rest}
    return Run.of(result, model=model, tables=tables, verdict=verdict, **by_row)


def block_numbers(block: Any, count: int) -> Array | None:
    """From a number of rows, or from a label for each row."""
    if block is None:
        return None
    if np.ndim(block) == 0:
        return np.arange(count) // whole("block", block, 1)
    labels = np.asarray(block)
    return np.append(0, np.cumsum(labels[1:] != labels[:-1]))


def _table(name: str, source: Any, model: Model, result: Any, columns: Mapping[str, Any]) -> Any:
    import pyarrow as pa

    from olframe.api import framing
    from olframe.data.frames import Frame
    from olframe.jobs.outputs import class_columns

    frame = None if source is None else Frame(source)
    if name == "predictions" and model.stepper.game.classes:
        table = pa.table(
            class_columns(model.schema.classes, columns[name], model.stepper.game.loss)
        )
        return framing.by_row(frame, table, [], 1)
    if name in columns:
        return framing.by_row(frame, pa.table(columns[name]), [], 1)
    if name == "scores":
        return framing.scores(frame, {result.learner: result.final})
    return framing.coefficients(frame, OneModel(model), [])
