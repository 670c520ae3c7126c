"""Marks on code that is to be compiled. Marking is free: numba is imported on first use."""

import functools
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

Class = TypeVar("Class", bound=type)
Function = TypeVar("Function", bound=Callable[..., Any])


class Kernel(NamedTuple):
    handle: Callable[..., Any]
    source: Callable[..., Any]
    reorder: bool


MARKED: list[type | Kernel] = []
LOADED: dict[str, float] = {}
"""When each package made its first mark."""


def _mark(mark: type | Kernel, module: str) -> None:
    MARKED.append(mark)
    LOADED.setdefault(module.partition(".")[0], time.time())


def compiled(cls: Class) -> Class:
    """Let compiled code call the methods of a NamedTuple of arrays, numbers and such tuples.

    A method is compiled only if compiled code calls it, and must then allocate nothing.
    """
    # numba tells classes apart by name alone, and would run one plugin's code for another's.
    cls.__name__ = f"{cls.__module__}.{cls.__qualname__}"
    _mark(cls, cls.__module__)
    return cls


@overload
def kernel(source: Function, /) -> Function: ...
@overload
def kernel(*, reorder: bool) -> Callable[[Function], Function]: ...
def kernel(source: Any = None, /, *, reorder: bool = False) -> Any:
    """Let compiled code call a function. On arrays and numbers it runs compiled from Python too.

    `reorder` lets the compiler reorder the function's sums, without which it cannot vectorise them.
    Do not sum and store in one loop: the order would then depend on where the arrays lie.
    """
    if source is None:
        return functools.partial(kernel, reorder=reorder)

    target: Any

    def choose(*arguments: Any) -> Any:
        nonlocal target
        from olframe.native import codegen

        takes_states = any(isinstance(argument, tuple) for argument in arguments)
        target = source if takes_states else codegen.from_python(handle)
        return target(*arguments)

    @functools.wraps(source)
    def handle(*arguments: Any) -> Any:
        return target(*arguments)

    target = choose
    _mark(Kernel(handle, source, reorder), source.__module__)
    return handle


def scalars(**initial: float) -> Any:
    """Numbers that change in place: `seen = scalars(rounds=0)`, then `seen.rounds += 1`."""
    fields = [(name, np.asarray(value).dtype) for name, value in initial.items()]
    dtype = np.dtype((np.record, np.dtype(fields, align=True)))
    return np.array([tuple(initial.values())], dtype)[0]
