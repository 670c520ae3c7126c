"""How Python code becomes machine code, and how the two call each other."""

import functools
from collections.abc import Callable
from typing import Any

from olframe.jit import simd
from olframe.jit.interpreter import interpret, interpreted, interpreting
from olframe.jit.kernels import kernel
from olframe.jit.layout import Packed
from olframe.jit.marks import compiled, scalars
from olframe.jit.routine import Attached, Routine, callback, failures, prefetch, raise_failure

__all__ = [
    "Attached",
    "Routine",
    "bind",
    "callback",
    "compiled",
    "failures",
    "interpreted",
    "interpreting",
    "kernel",
    "prefetch",
    "raise_failure",
    "routine",
    "scalars",
    "simd",
]


def bind(function: Callable[..., Any], value: Any) -> Callable[[int, int], Any]:
    """The kernel `function(value, first, second)` as a function of two integers.

    It is compiled, unless it is bound inside `interpreted()`, or it prints.
    """
    packed = Packed(value)
    if not interpreting():
        from olframe.jit import codegen

        if entry := codegen.bound_entry(function, packed.kind):
            bound = functools.partial(entry, packed.address)
            vars(bound)["keeps_alive"] = packed
            return bound
    return interpret(function, value)


def routine(function: Callable[..., Any], value: Any) -> Routine:
    """The kernel `function(value, request, first, second)` as a `Routine`."""
    packed = Packed(value)
    if not interpreting():
        from olframe.jit import codegen

        if entry := codegen.routine_entry(function, packed.kind):
            return Routine(entry.address, Attached(packed, packed.address))
    return callback(interpret(function, value))
