"""Functions that compiled code can call, and that run compiled when Python calls them."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, get_args, overload

from olframe.jit.interpreter import JIT_DISABLED, interpret, interpreting
from olframe.jit.marks import CLASSES, Kernel, is_core, mark
from olframe.jit.simd import Vector

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(source: Function, /) -> Function: ...
@overload
def kernel(
    *, reorder: bool = False, guard: Callable[..., None] | None = None
) -> Callable[[Function], Function]: ...
def kernel(source: Any = None, /, *, reorder: bool = False, guard: Any = None) -> Any:
    """Let compiled code call a function. On arrays and numbers it runs compiled from Python too.

    `reorder` lets the compiler reorder the function's sums, without which it cannot vectorise them.
    Do not sum and store in one loop: the order would then depend on where the arrays lie.

    Compiled code checks no bounds. `guard` is given the arguments of each call from Python first,
    and raises if the function would go past the end of one.
    """
    if source is None:
        return functools.partial(kernel, reorder=reorder, guard=guard)

    target: Any
    # While a plugin is being debugged, olframe's own solvers and readers keep their speed.
    core = is_core(source.__module__)
    debuggable = JIT_DISABLED or not core
    # A view inside a tuple would come back from machine code as the whole array, and a vector
    # cannot come back at all.
    gives = source.__annotations__.get("return")
    stays_in_python = gives in CLASSES or Vector in (gives, *get_args(gives))
    # A plugin's code is looked up each time, since a constant that it reads may change. So is
    # that of a function which takes numbers and vectors alike.
    settles = core and gives is not Any

    def choose(*arguments: Any) -> Any:
        nonlocal target
        from olframe.jit import codegen

        if stays_in_python or any(isinstance(it, tuple | Vector) for it in arguments):
            return source(*arguments)
        compiled = codegen.from_python(handle)
        if settles:
            target = compiled
        return compiled(*arguments)

    @functools.wraps(source)
    def handle(*arguments: Any) -> Any:
        if guard:
            guard(*arguments)
        if debuggable and interpreting():
            return interpret(handle)(*arguments)
        return target(*arguments)

    target = choose
    mark(Kernel(handle, source, reorder), source.__module__)
    return handle
