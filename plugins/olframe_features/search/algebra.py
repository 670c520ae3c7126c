"""The search's linear algebra."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from olframe import Array

_SEARCHING = threading.Lock()


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """More would spin on matrices this small, and round otherwise on a machine with other cores."""
    with _SEARCHING, _controller().limit(limits=1, user_api="blas"):
        yield


@functools.cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  It brings a BLAS of its own.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def solve(gram: Array, penalties: Array, target: Array) -> Array:
    """The last penalties may be infinite, and those weights are then 0."""
    from scipy.linalg import lapack  # It is slow to import, and every command loads this module.

    count, weights = np.isfinite(penalties).sum(), np.zeros(target.shape)
    hessian = np.array(gram[:count, :count], order="F")
    hessian.flat[:: count + 1] += penalties[:count]
    _, weights[:count], failed = lapack.dposv(hessian, target[:count], overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("rounding has outweighed the penalties")
    return weights
