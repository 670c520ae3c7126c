"""The machine code of `simd`: a vector is one of LLVM's, which it fits to the processor at hand."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from olframe.jit import simd
from olframe.jit.intrinsics import DOUBLE, WORD
from olframe.jit.simd import WIDTH

INDEX = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Vector({dtype})")
        self.dtype = dtype


FLOATS, TRUTHS = VectorType(types.float64), VectorType(types.boolean)
SCALARS = types.Number, types.Boolean
_LINE, _TABLE = types.float64[::1], types.float64[:, ::1]
_ROWS, _COUNT = types.uint32[::1], types.int64
_FLAT = object()
"""Stands for contiguous floats of any shape."""
_WIDE = ir.VectorType(DOUBLE, WIDTH)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, type_: VectorType) -> None:
        lane = manager.lookup(type_.dtype).get_value_type()
        super().__init__(manager, type_, ir.VectorType(lane, WIDTH))


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, WIDTH)(ir.Undefined)
    first = builder.insert_element(empty, value, INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(INDEX, WIDTH)(None))


def _converted(context: Any, builder: Any, value: Any, type_: Any, dtype: Any, wide: bool) -> Any:
    if not isinstance(type_, VectorType):
        value = context.cast(builder, value, type_, dtype)
        return _spread(builder, value) if wide else value
    return value if type_.dtype == dtype else builder.uitofp(value, ir.VectorType(DOUBLE, WIDTH))


def _lane_by_lane(function: Any, takes: tuple[Any, ...], gives: Any, code: Any) -> None:
    """`code(builder, *arguments)` gets vectors only, or numbers only. Operators on those exist."""
    own = function.__module__ == simd.__name__

    def result(*given: Any) -> Any:
        if all(isinstance(it, (VectorType, *SCALARS)) for it in given):
            if any(isinstance(it, VectorType) for it in given):
                return VectorType(gives)
            return gives if own else None
        return None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = isinstance(signature.return_type, VectorType)
        parts = zip(arguments, signature.args, takes, strict=True)
        return code(builder, *(_converted(context, builder, *part, wide) for part in parts))

    typers = (lambda a: result(a), lambda a, b: result(a, b), lambda a, b, c: result(a, b, c))
    type_callable(function)(lambda _: typers[len(takes) - 1])
    if own:
        lower_builtin(function, *[types.Any] * len(takes))(lower)
        return
    lower_builtin(function, *[VectorType] * len(takes))(lower)
    for scalar in SCALARS if len(takes) == 2 else ():
        lower_builtin(function, VectorType, scalar)(lower)
        lower_builtin(function, scalar, VectorType)(lower)


def _call(name: str, builder: Any, *arguments: Any) -> Any:
    type_ = arguments[0].type
    suffix = "f64" if type_ == DOUBLE else f"v{WIDTH}f64"
    shape = ir.FunctionType(type_, [type_] * len(arguments))
    callee = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{suffix}")
    return builder.call(callee, arguments)


def _compare(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    compare = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
    return compare(symbol, left, right)


def _extreme(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.select(_compare(symbol, builder, right, left), right, left)


def _two_to(builder: Any, power: Any) -> Any:
    """Adding 2⁵² leaves a whole number in the lowest bits, which then move to the exponent."""
    words = WORD if power.type == DOUBLE else ir.VectorType(WORD, WIDTH)
    bits = builder.bitcast(builder.fadd(power, power.type(2.0**52 + 1023)), words)
    return builder.bitcast(builder.shl(bits, words(52)), power.type)


def _declare_lane_by_lane() -> None:
    number, truth, partial = types.float64, types.boolean, functools.partial
    one, two, builder = (number,), (number, number), ir.IRBuilder
    for name, code in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
        for function in getattr(operator, name), getattr(operator, f"i{name}"):
            _lane_by_lane(function, two, number, getattr(builder, code))
    for name in "and", "or":
        for function in getattr(operator, f"{name}_"), getattr(operator, f"i{name}"):
            _lane_by_lane(function, (truth, truth), truth, getattr(builder, f"{name}_"))
    symbols = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
    for name, symbol in symbols.items():
        _lane_by_lane(getattr(operator, name), two, truth, partial(_compare, symbol))
    _lane_by_lane(operator.invert, (truth,), truth, builder.not_)
    _lane_by_lane(operator.neg, one, number, builder.fneg)
    _lane_by_lane(operator.pow, two, number, partial(_call, "pow"))
    _lane_by_lane(abs, one, number, partial(_call, "fabs"))
    _lane_by_lane(simd.sqrt, one, number, partial(_call, "sqrt"))
    _lane_by_lane(simd.rint, one, number, partial(_call, "rint"))
    _lane_by_lane(simd.two_to, one, number, _two_to)
    _lane_by_lane(simd.minimum, two, number, partial(_extreme, "<"))
    _lane_by_lane(simd.maximum, two, number, partial(_extreme, ">"))
    _lane_by_lane(simd.where, (truth, *two), number, builder.select)


_declare_lane_by_lane()


def _code_of(function: Any, gives: Any, *takes: Any) -> Callable[[Any], None]:
    """Declare `code(builder, *arguments)`. An array comes as numba's record of it."""

    def fits(given: Any, wanted: Any) -> bool:
        if isinstance(given, types.Array):
            flat = wanted is _FLAT and (given.dtype, given.layout) == (types.float64, "C")
            return flat or given.copy(readonly=False) == wanted
        return given == wanted or (isinstance(given, SCALARS) and isinstance(wanted, SCALARS))

    def declare(code: Any) -> None:
        @functools.wraps(function)
        def result(*given: Any) -> Any:
            return gives if all(map(fits, given, takes)) else None

        @lower_builtin(function, *[types.Any] * len(takes))
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.make_array(given)(context, builder, value)
                if isinstance(given, types.Array)
                else context.cast(builder, value, given, wanted)
                for value, given, wanted in zip(arguments, signature.args, takes, strict=True)
            ]
            made = code(builder, *values)
            return context.get_dummy_value() if gives == types.none else made

        type_callable(function)(lambda _: result)

    return declare


def _address(builder: Any, array: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [start], inbounds=True), _WIDE.as_pointer())


@_code_of(simd.full, FLOATS, types.float64)
def _full(builder: Any, value: Any) -> Any:
    return _spread(builder, value)


@_code_of(simd.lanes, FLOATS)
def _lanes(builder: Any) -> Any:
    return _WIDE([float(lane) for lane in range(WIDTH)])


@_code_of(simd.load, FLOATS, _FLAT, _COUNT)
def _load(builder: Any, array: Any, start: Any) -> Any:
    return builder.load(_address(builder, array, start), align=8)


@_code_of(simd.load_rest, FLOATS, _LINE, _COUNT)
def _load_rest(builder: Any, array: Any, start: Any) -> Any:
    left = _spread(builder, builder.sub(builder.extract_value(array.shape, 0), start))
    inside = builder.icmp_signed("<", ir.VectorType(WORD, WIDTH)(list(range(WIDTH))), left)
    arguments = _address(builder, array, start), INDEX(8), inside, _WIDE(None)
    shape = ir.FunctionType(_WIDE, [it.type for it in arguments])
    name = f"llvm.masked.load.v{WIDTH}f64.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


@_code_of(simd.store, types.none, _FLAT, _COUNT, FLOATS)
def _store(builder: Any, array: Any, start: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, array, start), align=8)


def _cells(builder: Any, table: Any, rows: Any, start: Any, column: Any) -> list[Any]:
    """One address at a time: processors' own instructions for this are no faster."""
    first, width = builder.gep(rows.data, [start]), builder.extract_value(table.shape, 1)
    cells = []
    for lane in range(WIDTH):
        row = builder.zext(builder.load(builder.gep(first, [WORD(lane)])), WORD)
        record = builder.gep(table.data, [builder.mul(row, width)])
        cells.append((INDEX(lane), builder.gep(record, [column])))
    return cells


@_code_of(simd.gather, FLOATS, _TABLE, _ROWS, _COUNT, _COUNT)
def _gather(builder: Any, *place: Any) -> Any:
    vector = _WIDE(ir.Undefined)
    for lane, cell in _cells(builder, *place):
        vector = builder.insert_element(vector, builder.load(cell), lane)
    return vector


@_code_of(simd.scatter, types.none, _TABLE, _ROWS, _COUNT, _COUNT, FLOATS)
def _scatter(builder: Any, *arguments: Any) -> None:
    for lane, cell in reversed(_cells(builder, *arguments[:-1])):
        builder.store(builder.extract_element(arguments[-1], lane), cell)


def _folded(builder: Any, vector: Any, combine: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        picks = (ir.VectorType(INDEX, half)(list(range(at, at + half))) for at in (0, half))
        vector = combine(builder, *(builder.shuffle_vector(vector, vector, it) for it in picks))
    return builder.extract_element(vector, INDEX(0))


@_code_of(simd.total, types.float64, FLOATS)
def _total(builder: Any, vector: Any) -> Any:
    return _folded(builder, vector, ir.IRBuilder.fadd)


@_code_of(simd.largest, types.float64, FLOATS)
def _largest(builder: Any, vector: Any) -> Any:
    return _folded(builder, vector, functools.partial(_extreme, ">"))


@_code_of(simd.least, types.float64, FLOATS)
def _least(builder: Any, vector: Any) -> Any:
    return _folded(builder, vector, functools.partial(_extreme, "<"))


@_code_of(simd.some, types.boolean, TRUTHS)
def _some(builder: Any, condition: Any) -> Any:
    bits = ir.IntType(WIDTH)
    return builder.icmp_unsigned("!=", builder.bitcast(condition, bits), bits(0))
