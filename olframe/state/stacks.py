"""Many documents of one shape as a single one, whose arrays have a row for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from olframe.state.damage import require

FEW = 64
"""So few parts gain nothing by being stacked."""


def stacked(parts: Sequence[Any]) -> dict[str, Any]:
    """Where they differ in form, they are listed as they are."""
    first = parts[0] if parts else None
    if all(type(it) is type(first) for it in parts):
        if isinstance(first, dict) and all(it.keys() == first.keys() for it in parts):
            return {"fields": {name: stacked([it[name] for it in parts]) for name in first}}
        if isinstance(first, np.ndarray) and len({(it.shape, it.dtype) for it in parts}) == 1:
            return {"arrays": np.stack(parts)}
        if isinstance(first, np.ndarray) and len({(it.shape[1:], it.dtype) for it in parts}) == 1:
            return {"ragged": [np.concatenate(parts), np.array(list(map(len, parts)))]}
        if isinstance(first, float) and len(parts) > FEW:
            return {"arrays": np.array(parts)}
    return {"each": list(parts)}


def unstacked(saved: dict[str, Any], count: int) -> list[Any]:
    ((form, content),) = saved.items()
    if form == "fields":
        fields = {name: unstacked(part, count) for name, part in content.items()}
        return [{name: parts[at] for name, parts in fields.items()} for at in range(count)]
    if form == "same":
        return [content] * count
    if form == "ragged":
        rows, lengths = content
        require(lengths.sum() == len(rows), "a series lacks some of its rows")
        content = np.split(rows, np.cumsum(lengths)[:-1])
    require(len(content) == count, "a series lacks part of its state")
    return content.tolist() if form == "arrays" and content.ndim == 1 else list(content)
