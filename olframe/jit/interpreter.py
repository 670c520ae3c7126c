"""Running marked code in Python, where `print`, pdb, coverage and bounds checks work.

Python's floats raise where compiled ones give infinity or NaN, as in `1 / 0.0` or `math.log(0)`.
So what runs is a copy of each function, with the same lines, in which every float is NumPy's.
"""

import contextlib
import functools
import inspect
import itertools
import math
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from olframe.jit.marks import CLASSES, KERNELS, is_core, is_library, methods_of
from olframe.jit.routine import invoke, raise_failure

JIT_DISABLED = os.environ.get("NUMBA_DISABLE_JIT", "0").strip() not in ("", "0")
"""numba's own switch, which leaves nothing compiled in the whole process."""
_asked = ContextVar("interpreted", default=False)
_UNLIMITED = itertools.repeat(True)
_allowance = ContextVar("allowance", default=_UNLIMITED)
_BUILTINS = {"float": np.float64, "range": range, "len": len, "min": min, "max": max, "abs": abs}
"""Python finds the other built-in names itself, more slowly."""


class AllowanceSpent(BaseException):
    """Not an `Exception`, so that no plugin's handler takes it for its own."""


@contextlib.contextmanager
def interpreted(wanted: bool = True) -> Iterator[None]:
    """Interpret what this thread binds or calls in the block. With False, change nothing."""
    token = _asked.set(wanted or _asked.get())
    try:
        yield
    finally:
        _asked.reset(token)


@contextlib.contextmanager
def at_most(steps: int) -> Iterator[None]:
    """Leave the block early once plugins' interpreted code has looked up this many global names.

    The count follows the work done and, unlike a clock, is the same on every run.
    """
    token = _allowance.set(itertools.repeat(True, steps))
    try:
        with contextlib.suppress(AllowanceSpent):
            yield
    finally:
        _allowance.reset(token)


def interpreting() -> bool:
    return JIT_DISABLED or _asked.get()


def interpret(function: Callable[..., Any], *first: Any) -> Callable[..., Any]:
    """A kernel with its first arguments given, to run in Python whenever and wherever called."""
    copy, given = _translated(function), _translated(first)

    def call(*arguments: Any) -> Any:
        with interpreted(), np.errstate(all="ignore"):
            try:
                return copy(*given, *_translated(arguments))
            except BaseException:
                raise_failure()  # A callback's came first, and must not wait for a later run.
                raise

    return call


def _translated(value: Any) -> Any:
    """What interpreted code sees in place of a value."""
    if type(value) is float:
        return np.float64(value)
    if type(value) is tuple:
        return tuple(map(_translated, value))
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return _translated(type(value))._make(map(_translated, value))
    if isinstance(value, np.ndarray) and value.dtype.names:
        return value.view(_with_attributes(value.dtype))
    if isinstance(value, np.record):
        return _translated(value.base)[0]
    if isinstance(value, ModuleType):
        return _module(value)
    if isinstance(value, type) and value in CLASSES:
        return _class(value)
    if inspect.isfunction(value) and value in KERNELS:
        return _function(KERNELS[value].source)
    return _REPLACEMENTS.get(id(value), value)


class _Globals(dict[str, Any]):
    """A module's names as they are now. The items themselves are only for debuggers to show."""

    def __init__(self, names: dict[str, Any]) -> None:
        super().__init__(names)
        self._names = names
        self._known: dict[str, tuple[Any, Any]] = {}

    def __getitem__(self, name: str) -> Any:
        if not next(_allowance.get(), False):
            raise AllowanceSpent
        if name not in self._names:
            return _BUILTINS[name]
        value, known = self._names[name], self._known.get(name)
        if known is None or known[0] is not value:
            known = self._known[name] = value, _translated(value)
        return known[1]


class _FixedGlobals(dict[str, Any]):
    """The names of a module of olframe's core. They never change, so each is translated once."""

    def __init__(self, names: dict[str, Any]) -> None:
        super().__init__({name: it for name, it in names.items() if name.startswith("__")})
        self._names = names

    def __missing__(self, name: str) -> Any:
        value = _translated(self._names[name]) if name in self._names else _BUILTINS[name]
        return self.setdefault(name, value)


@functools.cache
def _with_attributes(fields: np.dtype) -> np.dtype:
    """In compiled code a record's `mean` or `size` is its field, where NumPy's is a method."""

    def attribute(name: str) -> property:
        return property(lambda self: self[name], lambda self, new: self.__setitem__(name, new))

    attributes = {name: attribute(name) for name in fields.names or ()}
    return np.dtype((type("scalars", (np.void,), attributes), fields))


@functools.cache
def _module(module: ModuleType) -> Any:
    class Module:
        def __getattr__(self, name: str) -> Any:
            value = _translated(getattr(module, name))
            if is_library(module.__name__) and callable(value):
                setattr(self, name, value)
            return value

    return Module()


@functools.cache
def _class(cls: type) -> type:
    methods = {name: _function(method) for name, method in methods_of(cls).items()}
    return type(cls.__qualname__, (cls,), {"__slots__": (), **methods})


@functools.cache
def _function(source: FunctionType) -> Callable[..., Any]:
    code = _code(source.__code__)
    names = (_FixedGlobals if is_core(source.__module__) else _Globals)(source.__globals__)
    defaults = _translated(source.__defaults__)
    if not source.__closure__:
        return FunctionType(code, names, None, defaults)

    def with_cells_as_they_are_now(*arguments: Any, **keywords: Any) -> Any:
        cells = tuple(CellType(_translated(it.cell_contents)) for it in source.__closure__ or ())
        return FunctionType(code, names, None, defaults, cells)(*arguments, **keywords)

    return with_cells_as_they_are_now


def _code(code: CodeType) -> CodeType:
    parts = (_code(it) if isinstance(it, CodeType) else _translated(it) for it in code.co_consts)
    return code.replace(co_consts=tuple(parts))


def _without_raising(function: Callable[..., float], fallback: Any) -> Callable[..., Any]:
    """The C library's value, which compiled code gets too; NumPy's where Python would raise."""

    def call(*arguments: Any) -> Any:
        try:
            return np.float64(function(*arguments))
        except (ValueError, OverflowError):
            return fallback(*map(np.float64, arguments))

    return call


_ALSO_IN_NUMPY = (
    "sqrt pow exp exp2 expm1 log log1p log2 log10 fabs copysign hypot ldexp"
    " sin cos tan sinh cosh tanh asin acos atan atan2 asinh acosh atanh"
)
_FALLBACKS = {name: getattr(np, name) for name in _ALSO_IN_NUMPY.split()}
_FALLBACKS |= dict.fromkeys(("erf", "erfc", "gamma", "lgamma"), lambda _: np.float64(np.inf))
_REPLACEMENTS = {
    id(getattr(math, name)): _without_raising(getattr(math, name), fallback)
    for name, fallback in _FALLBACKS.items()
}
_REPLACEMENTS[id(invoke)] = lambda *arguments: np.float64(invoke(*arguments))
