"""The verdict on forecasts that came as an array, and so went through no job."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from olframe.comparators.backtest import Backtest, Issued
from olframe.comparators.verdict import Verdict
from olframe.errors import InputError, UnsuitableError
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch
from olframe.protocol.loss import Loss

WITNESSES = 4096


def witnesses(columns: Sequence[Any]) -> list[bytes]:
    """Some cells of each array, to show if it changes. A copy would cost more than `ml-poly`."""
    arrays = (it for it in columns if it is not None)
    return [it.flat[_places(it.size)].tobytes() for it in arrays]


def _places(size: int) -> Any:
    """At random, since even steps could keep to one column."""
    return (
        slice(None)
        if size <= WITNESSES
        else np.random.default_rng(0).integers(size, size=WITNESSES)
    )


def verdict_on(
    columns: Sequence[Any],
    before: list[bytes],
    predictions: Array,
    loss: Loss,
    experts: Sequence[str],
    delay: int,
) -> Verdict | None:
    """`columns` are the fields of a `Batch`, which are converted only now."""
    if witnesses(columns) != before:
        raise InputError("the arrays have changed since the run: read its verdict before that")
    batch = Batch(*columns)
    rows = np.arange(len(batch))
    blocks = rows if batch.block is None else batch.block
    waited = np.bincount(blocks)[np.maximum(blocks - 1, 0)] * delay
    issued = Issued(
        predictions=predictions[:, None],
        experts=batch.x,
        awake=batch.awake,
        labels=batch.y,
        weights=np.ones(len(batch)) if batch.weight is None else np.nan_to_num(batch.weight),
        series=np.zeros(len(batch), int),
        horizons=1 + rows - np.searchsorted(blocks, blocks) + waited,
        origins=blocks.astype(float),
        due=blocks + 1.0 + delay,
    )
    (backtest := Backtest([loss])).add(issued)
    try:
        verdict = backtest.verdict(experts, [""])
    except UnsuitableError:
        return None
    unit = "row" if batch.block is None else "block"
    late = f", save for the last {delay:,}" if delay else ""
    assumed = f"assumed: each {unit} was forecast from the actuals of the earlier {unit}s{late}"
    return attrs.evolve(verdict, remarks=[*verdict.remarks, assumed])
