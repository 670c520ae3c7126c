"""Operations on a whole state, members included."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from olframe.arrays import zeros
from olframe.domains import SIMPLEX
from olframe.errors import InputError
from olframe.native import Attached


def refresh(state: Any) -> Any:
    """Call `refresh` on every member that has one, innermost first."""
    if not isinstance(state, tuple):
        return state
    parts = [refresh(part) if isinstance(part, tuple) else part for part in state]
    if any(new is not old for new, old in zip(parts, state, strict=True)):
        state = _rebuild(state, parts)
    return state.refresh() if hasattr(state, "refresh") else state


def inherit(fresh: Any, old: Any) -> Any:
    """Carry what `old` learned into `fresh`, a first state for a larger dimension."""
    return fresh.inherit(old) if hasattr(fresh, "inherit") else overlay(fresh, old)


def overlay(fresh: Any, old: Any) -> Any:
    """The default `inherit`: each old array fills the leading corner of the fresh one.

    `scalars` are carried over. Plain numbers, which may depend on the dimension, stay fresh.
    On the simplex, a field `theta` is projected on a field `region`, to make room for the new.
    """
    if isinstance(fresh, tuple):
        fields = zip(_names(fresh), fresh, old, strict=True)
        grown = _rebuild(
            fresh, (a if _is_passing(name, a) else inherit(a, b) for name, a, b in fields)
        )
        if hasattr(grown, "theta") and hasattr(grown, "region") and grown.region.shape == SIMPLEX:
            grown.region.project(grown.theta)
        return grown
    if not isinstance(fresh, np.ndarray):
        return old if isinstance(fresh, np.record) else fresh
    if np.greater(old.shape, fresh.shape).any():
        fresh = np.zeros(np.maximum(old.shape, fresh.shape), fresh.dtype)
    fresh[tuple(map(slice, old.shape))] = old
    return fresh


def export(state: Any) -> Any:
    """A state as nested dictionaries of arrays and numbers. The arrays are not copies."""
    if hasattr(state, "export"):
        return state.export()
    if isinstance(state, tuple):
        fields = zip(_names(state), state, strict=True)
        return {name: export(part) for name, part in fields if not _is_passing(name, part)}
    if isinstance(state, np.record):
        return dict(zip(state.dtype.names or (), state.item(), strict=True))
    return state.item() if isinstance(state, np.generic) else state


def restore(fresh: Any, saved: Any) -> Any:
    """The inverse of `export`, given a first state of the same learner in the same game."""
    if hasattr(fresh, "restore"):
        return fresh.restore(saved)
    if isinstance(fresh, tuple):
        fields = zip(_names(fresh), fresh, strict=True)
        return _rebuild(
            fresh, (a if _is_passing(n, a) else restore(a, saved[n]) for n, a in fields)
        )
    if isinstance(fresh, np.record):
        for name in fresh.dtype.names or ():
            fresh[name] = saved[name]
        return fresh
    if not isinstance(fresh, np.ndarray):
        return type(fresh)(saved)
    # Compiled code checks no bounds, so an array that is too small must never reach it.
    if saved.ndim != fresh.ndim or np.less(saved.shape, fresh.shape).any():
        raise InputError(f"an array has the shape {saved.shape} where {fresh.shape} is needed")
    restored = zeros(*saved.shape, dtype=fresh.dtype)
    restored[...] = saved
    return restored


def _names(state: tuple) -> Iterable[str]:
    return getattr(state, "_fields", None) or map(str, range(len(state)))


def _is_passing(name: str, part: Any) -> bool:
    return name.startswith("scratch") or isinstance(part, Attached)


def _rebuild(state: Any, parts: Iterable[Any]) -> Any:
    return state._make(parts) if hasattr(state, "_make") else tuple(parts)
