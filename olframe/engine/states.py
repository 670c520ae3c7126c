"""Operations on a whole state, members included."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from olframe.geometry.projections import CALLED, SIMPLEX
from olframe.jit import Attached, Routine


def refresh(state: Any) -> Any:
    """Call `refresh` on every member that has one, innermost first."""
    if not isinstance(state, tuple):
        return state
    if hasattr(state, "refresh_members"):  # It knows which few of many have asked.
        return state.refresh_members()
    parts = [refresh(part) if isinstance(part, tuple) else part for part in state]
    if any(new is not old for new, old in zip(parts, state, strict=True)):
        state = rebuild(state, parts)
    return state.refresh() if hasattr(state, "refresh") else state


def findings(state: Any) -> dict[str, Any]:
    """What the state and its members say of the data. The outermost has the last word."""
    return {
        key: value for part in having("findings", state) for key, value in part.findings().items()
    }


def having(method: str, state: Any) -> list[Any]:
    """The parts that have a method, innermost first."""
    if not isinstance(state, tuple):
        return []
    inner = [found for part in state for found in having(method, part)]
    return [*inner, state] if hasattr(state, method) else inner


def inherit(fresh: Any, old: Any) -> Any:
    """Carry what `old` learned into `fresh`, a first state for a larger dimension."""
    return fresh.inherit(old) if hasattr(fresh, "inherit") else overlay(fresh, old)


def overlay(fresh: Any, old: Any) -> Any:
    """The default `inherit`: each old array fills the leading corner of the fresh one.

    `scalars` are carried over. Plain numbers, which may depend on the dimension, stay fresh.
    Where zeros may take a point out of the domain, as on the simplex, a field `theta` is projected
    on a field `region`.
    """
    if isinstance(fresh, tuple):
        fields = zip(field_names(fresh), fresh, old, strict=True)
        grown = rebuild(
            fresh, (a if is_passing(name, a) else inherit(a, b) for name, a, b in fields)
        )
        placed = hasattr(grown, "theta") and hasattr(grown, "region")
        if placed and grown.region.shape in (SIMPLEX, CALLED):
            grown.region.project(grown.theta)
        return grown
    if not isinstance(fresh, np.ndarray):
        return old if isinstance(fresh, np.record) else fresh
    if np.greater(old.shape, fresh.shape).any():
        fresh = np.zeros(np.maximum(old.shape, fresh.shape), fresh.dtype)
    fresh[tuple(map(slice, old.shape))] = old
    return fresh


def size(state: Any) -> float:
    """How many floats would fill its arrays."""
    return sum(map(size, state)) if isinstance(state, tuple) else getattr(state, "nbytes", 0) / 8


def field_names(state: tuple) -> Iterable[str]:
    return getattr(state, "_fields", None) or map(str, range(len(state)))


def is_passing(name: str, part: Any) -> bool:
    """Whether a field holds nothing that was learned."""
    return name.startswith("scratch") or isinstance(part, Attached | Routine)


def rebuild(state: Any, parts: Iterable[Any]) -> Any:
    return state._make(parts) if hasattr(state, "_make") else tuple(parts)
