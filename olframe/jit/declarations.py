"""Telling numba of the marked kernels and methods, and of the options to compile them with."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.extending import overload, overload_method

from olframe.jit import intrinsics, simd_code  # noqa: F401 (importing it declares `simd`)
from olframe.jit.marks import MARKED, Kernel, methods_of
from olframe.jit.routine import invoke, prefetch

TESTED = {(0, 68)}
"""The releases of numba whose private hooks `shortcuts` has been tested on."""
SHORTCUTS = numba.version_info.short in TESTED and os.environ.get("OLFRAME_NUMBA_API") != "public"

# Reference counting slows composites ninefold, and Python's error model stops vectorisation.
ENTRY: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
INLINED = ENTRY | {"forceinline": True, "no_cfunc_wrapper": True}
REORDERING = {"reassoc", "contract", "nsz"}
DEBUGGING_CALLS = {"print", "breakpoint"}

_declared = 0
_declaring = threading.Lock()
_methods: dict[str, dict[type, Callable[..., Any]]] = {}


class NeedsPython(Exception):
    """Code that would be compiled prints, or stops in the debugger. It is to be interpreted."""


def declare_marks() -> None:
    global _declared
    with _declaring:
        for mark in MARKED[_declared:]:
            _declared += 1
            if isinstance(mark, Kernel):
                options = INLINED | {"fastmath": REORDERING} if mark.reorder else INLINED
                overload(mark.handle, jit_options=options)(_resolver(mark.source))
                continue
            for name, method in methods_of(mark).items():
                if name not in _methods and not SHORTCUTS:
                    _declare_method(name)
                _methods.setdefault(name, {})[mark] = _resolver(method)


def require_compilable(source: Callable[..., Any]) -> None:
    """numba's own `print` can show no array where nothing may be allocated."""
    code = source.__code__
    if calls := DEBUGGING_CALLS.intersection(code.co_names):
        raise NeedsPython(f"{code.co_qualname} calls {min(calls)}")


@functools.cache
def _resolver(source: Callable[..., Any]) -> Callable[..., Any]:
    """What numba calls with the types of a call's arguments, to be given the code to compile."""

    @functools.wraps(source)
    def resolve(*arguments: Any, **keywords: Any) -> Callable[..., Any]:
        require_compilable(source)
        return source

    return resolve


def _method_resolver(state: Any, name: str) -> Callable[..., Any] | None:
    return _methods.get(name, {}).get(getattr(state, "instance_class", object))


def _declare_method(name: str) -> None:
    """numba takes one signature for all methods of a name, so this one passes any arguments on."""

    @overload_method(types.BaseTuple, name, jit_options=INLINED)
    def resolve(state: Any, *arguments: Any) -> Callable[..., Any] | None:
        if (resolver := _method_resolver(state, name)) is None:
            return None
        method = _as_function(resolver)

        def call(state: Any, *arguments: Any) -> Any:
            return method(state, *arguments)

        return call


@functools.cache
def _as_function(resolver: Callable[..., Any]) -> Callable[..., Any]:
    overload(resolver, jit_options=INLINED)(resolver)
    return resolver


if SHORTCUTS:
    from olframe.jit import shortcuts

    ENTRY["pipeline_class"], INLINED["pipeline_class"] = shortcuts.Entering, shortcuts.Inlining
    shortcuts.resolve_methods(_method_resolver, INLINED)

overload(invoke, jit_options=INLINED)(_resolver(intrinsics.invoke))
overload(prefetch, jit_options=INLINED)(_resolver(intrinsics.prefetch))
