"""What compiled code does with addresses: unpack a state, call a routine, fetch memory ahead."""

import sys
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from olframe.jit.alike import member
from olframe.jit.layout import Kind

WORD, DOUBLE = ir.IntType(64), ir.DoubleType()
ROUTINE = types.float64(types.int64, types.int64, types.float64, types.float64)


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


def unpacker(kind: Kind) -> Any:
    """The inverse of `layout.Packed`, for values of one kind."""
    whole = _numba_type(kind)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _read(context, builder, whole, _words(builder, arguments[0]))

    def unpack(typing: Any, address: Any) -> Any:
        return whole(address), generate

    return intrinsic(unpack)


# No overload will do here: numba cannot return a record from a function, save as a copy.
@type_callable(member)
def _type_of_member(typing: Any) -> Any:
    return lambda states, k: states[0]


@lower_builtin(member, types.BaseTuple, types.Integer)
def _read_member(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, stride = (builder.extract_value(arguments[0], field) for field in (1, 2))
    k = context.cast(builder, arguments[1], signature.args[1], types.int64)
    words = _words(builder, builder.add(address, builder.mul(k, stride)))
    return _read(context, builder, signature.return_type, words)


def _words(builder: Any, address: Any) -> Iterator[Any]:
    base = builder.inttoptr(address, WORD.as_pointer())
    return (builder.load(builder.gep(base, [WORD(index)])) for index in range(sys.maxsize))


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


def invoke(code: int, data: int, request: int, first: float, second: float) -> float:
    return _call_address(code, data, request, first, second)


@intrinsic
def _hint_address(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
        # To be read, kept in every level of the cache, and data.
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return types.void(types.int64), generate


def prefetch(array: Any, index: int) -> None:
    _hint_address(np.int64(array.ctypes.data) + index * array.strides[0])
