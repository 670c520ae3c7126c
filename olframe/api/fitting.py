"""`olframe.learn`, `olframe.aggregate` and `olframe.predict`."""

import os
from collections.abc import Sequence
from typing import Any

from olframe.api.arrays import fit_rows, takes_rows
from olframe.api.run import Run
from olframe.errors import InputError
from olframe.options import AGGREGATE, LEARN, given_options


def learn(
    X: Any,
    y: Any = None,
    learner: Any = None,
    loss: Any = None,
    *,
    intercept: bool = True,
    classes: Sequence[Any] | None = None,
    keep_weights: bool = False,
    meters: Any = None,
    subscribers: Sequence[Any] = (),
    **options: Any,
) -> Run:
    """Fit a linear model in one pass, predicting each row before learning it.

    `X` is a path or a frame, with the column `target`; or it is a frame, an array or a SciPy sparse
    matrix, with the labels `y`. Each option of `olframe learn` is the keyword of the same name.
    Beside `y`, `sample_weight` and `block` may hold a value for each row.

    `keep_weights` fills `run.weights` with the points played. `subscribers` are told the events of
    every model.

    >>> run = learn([[1.0], [2.0], [3.0]], [2.0, 4.0, 6.0], "ogd", intercept=False)
    >>> run.predictions.round(2).tolist()
    [0.0, 2.0, 5.68]
    """
    options = {
        "learner": learner,
        "loss": loss,
        "classes": classes,
        "meter": meters,
        "no_intercept": not intercept,
    } | options
    return _fit(LEARN, X, y, options, keep_weights, subscribers)


def aggregate(
    forecasts: Any,
    y: Any = None,
    learner: Any = None,
    loss: Any = None,
    *,
    classes: Sequence[Any] | None = None,
    keep_weights: bool = False,
    meters: Any = None,
    subscribers: Sequence[Any] = (),
    **options: Any,
) -> Run:
    """Mix experts' forecasts, one column each, in which a gap is an expert asleep.

    The arguments are as for `learn`, and the options are those of `olframe aggregate`. A row with
    no actual gets a forecast and teaches nothing. `awake` holds levels from 0 to 1.

    >>> run = aggregate([[1.0, 3.0], [1.0, 3.0]], [1.0, 1.0], "ml-poly")
    >>> run.predictions.tolist(), run.model.coefficients.tolist()
    ([2.0, 1.0], [1.0, 0.0])
    """
    options = {"learner": learner, "loss": loss, "classes": classes, "meter": meters} | options
    return _fit(AGGREGATE, forecasts, y, options, keep_weights, subscribers)


def predict(table: Any, state: str | os.PathLike[str], **options: Any) -> Run:
    """Forecast the rows of a path or a frame from a state file, which stays as it is.

    Each option of `olframe predict` is the keyword of the same name.
    """
    from olframe.api import tables

    return tables.predict(table, {"state": state} | options)


def _fit(
    command: str,
    data: Any,
    y: Any,
    options: dict[str, Any],
    keep_weights: bool,
    subscribers: Sequence[Any],
) -> Run:
    if isinstance(y, str):
        y, options = None, options | {"target": y}
    given = given_options(command, options)
    if y is not None and "target" in given:
        raise InputError("give the labels or the name of their column, not both")
    if y is not None and takes_rows(data, given):
        return fit_rows(command == AGGREGATE, data, y, given, keep_weights, subscribers)
    from olframe.api import tables  # It brings pyarrow, which is slow to import.

    if keep_weights and command == LEARN:
        raise InputError(
            "keep_weights needs rows in time order, their labels and no state or series"
        )
    return tables.fit(command, data, y, given, subscribers)
