"""How a check fails, or finds that it does not apply."""

import contextlib
import unittest
from collections.abc import Iterator
from typing import Any

import numpy as np


class CheckFailed(AssertionError):
    """A plugin breaks the protocol. The message says how."""


class NotApplicable(unittest.SkipTest):
    """A check is about something that this plugin does not do."""


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise CheckFailed(problem)


def require_same(first: Any, second: Any, problem: str, tolerance: float = 0.0) -> None:
    """Two arrays must be equal, NaN included, to within `tolerance` times their size."""
    first, second = np.atleast_1d(first, second)
    require(first.shape == second.shape, f"{problem}: shapes {first.shape} and {second.shape}")
    size = np.abs(first[np.isfinite(first)]).max(initial=0.0)
    close = np.isclose(first, second, rtol=0, atol=tolerance * size, equal_nan=True)
    if not close.all():
        where = tuple(np.argwhere(~close)[0])
        raise CheckFailed(f"{problem}: {first[where]} against {second[where]} at index {where[0]}")


@contextlib.contextmanager
def within(setting: object) -> Iterator[None]:
    """Name the setting on whatever is raised in it."""
    try:
        yield
    except Exception as error:
        error.add_note(f"({setting})")
        raise
