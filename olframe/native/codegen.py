"""What touches numba: its extension API, its private options and its cache."""

import contextlib
import functools
import gc
import hashlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import event
from numba.core.typing.templates import AttributeTemplate, make_overload_method_template
from numba.extending import (
    infer_getattr,
    intrinsic,
    models,
    overload,
    register_model,
)

from olframe.announcements import announce
from olframe.native.inlining import Entering, Inlining
from olframe.native.layout import Kind
from olframe.native.marks import MARKED, Kernel
from olframe.native.mistakes import Failure, explain
from olframe.native.routine import invoke, prefetch
from olframe.native.sources import digests

# Reference counting slows composites ninefold, and Python's error model stops vectorisation.
OPTIONS = {"_nrt": False, "error_model": "numpy", "pipeline_class": Entering}
INLINED = OPTIONS | {"forceinline": True, "no_cfunc_wrapper": True, "pipeline_class": Inlining}
REORDERED = INLINED | {"fastmath": {"reassoc", "contract", "nsz"}}
WORD, DOUBLE = ir.IntType(64), ir.DoubleType()
ROUTINE = types.float64(types.int64, types.int64, types.float64, types.float64)

# Each entry point is a copy of a template below, with its own meaning for these two names.
function: Any = None
unpack: Any = None


def _bound_entry(address: int, first: int, second: int) -> Any:
    return function(unpack(address), first, second)


def _routine_entry(address: int, request: int, first: float, second: float) -> Any:
    return function(unpack(address), request, first, second)


@functools.cache
def bound_entry(target: Callable[..., Any], kind: Kind) -> Callable[..., Any]:
    """`target(value, first, second)`, compiled to take the address of a packed value."""
    entry = _entry(_bound_entry, target, kind)
    signature = (types.int64,) * 3
    compiler = functools.partial(numba.njit, signature, nogil=True, no_cfunc_wrapper=True)
    return _compile(compiler, entry)


@functools.cache
def routine_entry(target: Callable[..., Any], kind: Kind) -> Any:
    """`target(value, request, first, second)`, compiled to be called through `invoke`."""
    return _compile(functools.partial(numba.cfunc, ROUTINE), _entry(_routine_entry, target, kind))


def from_python(handle: Any) -> Callable[..., Any]:
    """A kernel, compiled for whatever arrays and numbers Python passes."""
    source = handle.__wrapped__
    reorder = any(mark.reorder for mark in MARKED if isinstance(mark, Kernel) and mark[0] is handle)
    fastmath = REORDERED["fastmath"] if reorder else False
    entry = _copy(source, source.__globals__, source, "", {source.__module__})
    dispatcher = _compile(functools.partial(numba.njit, fastmath=fastmath, nogil=True), entry)
    dispatcher.compile = _short_errors()(dispatcher.compile)  # It compiles when it is called.
    return dispatcher


@contextlib.contextmanager
def _short_errors() -> Iterator[None]:
    with event.install_recorder("numba:compile") as recorder:
        try:
            yield
        except Exception:
            marked = {mark.source.__code__ for mark in MARKED if isinstance(mark, Kernel)}
            marked |= {method.__code__ for method in _methods.values()}
            ends = (ended for _, ended in recorder.buffer if ended.is_end)
            failures = [
                Failure(code, ended._exc_details[1])
                for ended in ends
                if (code := ended.data["dispatcher"].py_func.__code__) in marked
                and ended._exc_details[1]
            ]
            if not failures:
                raise
            raise explain(failures) from None


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """numba makes millions of objects, and searching them for cycles takes a fifth of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@_short_errors()
@_without_collection()
def _compile(compiler: Callable[..., Any], entry: FunctionType) -> Any:
    _declare_marks()
    try:
        decorate = compiler(cache=entry.__dict__["cacheable"], **OPTIONS)
        return decorate(entry)
    except RuntimeError as error:
        if "cannot cache" not in str(error):  # No folder is writable: compile in each process.
            raise
        return compiler(**OPTIONS)(entry)


def _entry(template: Any, target: Callable[..., Any], kind: Kind) -> FunctionType:
    modules = {target.__module__} | {cls.__module__ for cls in kind.classes()}
    names = {"__name__": __name__, "function": target, "unpack": _unpacker(_numba_type(kind))}
    return _copy(template, names, target, repr(kind), modules)


def _copy(code: Any, names: dict, target: Any, signature: str, modules: set[str]) -> FunctionType:
    """A copy of a function, named so that any change to its sources gives a new cache file.

    numba alone would notice no change outside the entry point's own file.
    """
    packages = {module.partition(".")[0] for module in modules} | {"olframe"}
    sources = digests(packages)
    key = repr((target.__module__, target.__qualname__, signature, sources))
    copy = FunctionType(code.__code__, names, argdefs=code.__defaults__)
    copy.__qualname__ = f"{target.__name__}_{hashlib.sha256(key.encode()).hexdigest()[:20]}"
    copy.__dict__["cacheable"] = None not in sources
    return copy


_declared = 0
_declaring = threading.Lock()
_methods: dict[tuple[type, str], Any] = {}


def _declare_marks() -> None:
    global _declared
    with _declaring:
        for mark in MARKED[_declared:]:
            _declared += 1
            if isinstance(mark, Kernel):
                options = REORDERED if mark.reorder else INLINED
                overload(mark.handle, jit_options=options)(_always(mark.source))
                continue
            for name, method in vars(mark).items():
                if inspect.isfunction(method) and not name.startswith("_"):
                    _methods[mark, name] = method


def _always(source: Callable[..., Any]) -> Callable[..., Any]:
    return functools.wraps(source)(lambda *arguments, **keywords: source)


@infer_getattr
class _Methods(AttributeTemplate):
    key = types.BaseTuple

    def generic_resolve(self, state: Any, name: str) -> Any:
        method = _methods.get((getattr(state, "instance_class", object), name))
        return method and _method_template(self.context, method)._resolve(state, str(id(method)))


@functools.cache
def _method_template(context: Any, method: Any) -> Any:
    """`overload_method`, without its one table by name: numba would search that at every dot."""
    resolver = _always(method)
    overload(resolver, jit_options=INLINED)(resolver)
    context.refresh()
    return make_overload_method_template(types.BaseTuple, str(id(method)), resolver, "never")(
        context
    )


class _Fieldless(types.NamedTuple):
    """numba takes an empty tuple for false, and then calls its methods without `self`."""

    def __bool__(self) -> bool:
        return True


register_model(_Fieldless)(models.TupleModel)


def _numba_type(kind: Kind) -> Any:
    if issubclass(kind.form, tuple):
        named = None if kind.form is tuple else kind.form
        if named and not kind.parts:
            return _Fieldless((), named)
        return types.BaseTuple.from_types([_numba_type(part) for part in kind.parts], named)
    if kind.form is np.ndarray:
        return types.Array(numba.from_dtype(kind.parts[0]), kind.parts[1], "C")
    if kind.form is np.record:
        return numba.from_dtype(kind.parts[0])
    return numba.typeof(kind.form())


def _unpacker(whole: Any) -> Any:
    """The inverse of `layout.Packed`, for values of one type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        base = builder.inttoptr(arguments[0], WORD.as_pointer())
        words = (builder.load(builder.gep(base, [WORD(index)])) for index in range(sys.maxsize))
        return _read(context, builder, whole, words)

    def unpack(typing: Any, address: Any) -> Any:
        return whole(address), generate

    return intrinsic(unpack)


def _read(context: Any, builder: Any, type_: Any, words: Iterator[Any]) -> Any:
    if isinstance(type_, types.BaseTuple):
        parts = [_read(context, builder, part, words) for part in type_.types]
        return context.make_tuple(builder, type_, parts)
    if isinstance(type_, types.Array):
        array = context.make_array(type_)(context, builder)
        data = builder.inttoptr(next(words), array.data.type)
        shape = [next(words) for _ in range(type_.ndim)]
        strides = [WORD(context.get_abi_sizeof(context.get_data_type(type_.dtype)))]
        for length in reversed(shape[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()
    if isinstance(type_, types.Record):
        return builder.inttoptr(next(words), context.get_value_type(type_))
    if type_ == types.boolean:
        return builder.trunc(next(words), ir.IntType(1))
    return builder.bitcast(next(words), context.get_value_type(type_))


@intrinsic
def _call_address(typing: Any, code: Any, data: Any, request: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = ir.FunctionType(DOUBLE, [WORD, WORD, DOUBLE, DOUBLE]).as_pointer()
        return builder.call(builder.inttoptr(arguments[0], pointer), arguments[1:])

    return types.float64(types.int64, *ROUTINE.args), generate


def _invoke(code: int, data: int, request: int, first: float, second: float) -> float:
    return _call_address(code, data, request, first, second)


overload(invoke, jit_options=INLINED)(_always(_invoke))


@intrinsic
def _hint_address(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
        # To be read, kept in every level of the cache, and data.
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return types.void(types.int64), generate


def _prefetch(array: Any, index: int) -> None:
    _hint_address(np.int64(array.ctypes.data) + index * array.strides[0])


overload(prefetch, jit_options=INLINED)(_always(_prefetch))


class _AnnounceCompiling(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__code__ is _bound_entry.__code__:
            announce("compiling", "compiling for this machine; later runs start at once")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _AnnounceCompiling())
