"""LLVM intrinsics for the primitives in `scalar_math`.

Most call the C library. exp, log and erfc are polynomials, accurate to a few ulps, because a
call into the C library would stop a loop from vectorizing.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from fuzzylang import scalar_math

_DOUBLE, _INT64 = ir.DoubleType(), ir.IntType(64)
_LN2_HIGH = float.fromhex("0x1.62e42feep-1")  # its product with any exponent is exact
_LN2_LOW = 1.9082149292705877e-10
_ROUNDING_OFFSET = 1.5 * 2**52  # adding this puts the nearest integer in the low bits
# A Chebyshev fit of (x + 4) erfc(x) exp(x²) on [0, 28], in powers of (x - 4) / (x + 4).
_ERFC_COEFFICIENTS = [
    1.095995661000491, -0.9765487290808864, 0.7732087022652312, -0.5408538313128007,
    0.3308515878783134, -0.17401093725244177, 0.07638151490204452, -0.02637005317568621,
    0.00611205575389842, -0.00028096004828847605, -0.0004550534645094846, 0.00017681785329035966,
    -3.6314238931910024e-06, -1.887396165570362e-05, 4.683431327222623e-06, 1.4445805985487228e-06,
    -8.268845944455933e-07, -9.314264318554981e-08, 1.0506935915995339e-07, 7.461551723360206e-09,
    -6.606630030954918e-09,
]  # fmt: skip


def _emit_call(builder: Any, name: str, *arguments: Any) -> Any:
    function_type = ir.FunctionType(_DOUBLE, [_DOUBLE] * len(arguments))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, name), arguments
    )


def _emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _emit_call(builder, "llvm.fmuladd.f64", a, b, c)


def _emit_polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """Estrin's scheme: its short dependency chains are fast for both scalars and vectors."""
    terms = [_DOUBLE(c) for c in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [_emit_fma(builder, x, b, a) for a, b in pairs] + terms[len(terms) // 2 * 2 :]
        x = builder.fmul(x, x)
    return terms[0]


def _emit_select(builder: Any, a: Any, relation: str, b: float, if_true: Any, if_false: Any) -> Any:
    return builder.select(builder.fcmp_ordered(relation, a, _DOUBLE(b)), if_true, if_false)


def _emit_exp(builder: Any, x: Any) -> Any:
    """2^n · e^r with |r| <= ln(2)/2. 2^n is applied as two factors, so that it can underflow."""
    x = _emit_select(
        builder,
        x,
        "<",
        -750.0,
        _DOUBLE(-750.0),
        _emit_select(builder, x, ">", 710.0, _DOUBLE(710.0), x),
    )
    rounded = _emit_fma(builder, x, _DOUBLE(1 / math.log(2)), _DOUBLE(_ROUNDING_OFFSET))
    n = builder.fsub(rounded, _DOUBLE(_ROUNDING_OFFSET))
    r = _emit_fma(builder, n, _DOUBLE(-_LN2_LOW), _emit_fma(builder, n, _DOUBLE(-_LN2_HIGH), x))
    series = _emit_polynomial(builder, r, [1 / math.factorial(k) for k in range(1, 14)])
    result = _emit_fma(builder, r, series, _DOUBLE(1.0))
    biased = builder.and_(
        builder.add(builder.bitcast(rounded, _INT64), _INT64(2 * 1023)), _INT64(0xFFF)
    )
    half = builder.lshr(biased, _INT64(1))
    for exponent in (half, builder.sub(biased, half)):
        result = builder.fmul(result, builder.bitcast(builder.shl(exponent, _INT64(52)), _DOUBLE))
    return result


def _emit_log(builder: Any, x: Any) -> Any:
    """n·ln(2) + 2·atanh((m - 1) / (m + 1)), where x = m·2^n and m is within √2 of 1."""
    normal = _emit_select(builder, x, "<", 2.0**-1022, builder.fmul(x, _DOUBLE(2.0**54)), x)
    bias = _emit_select(
        builder, x, "<", 2.0**-1022, _DOUBLE(2.0**52 + 1077), _DOUBLE(2.0**52 + 1023)
    )
    sqrt_half, one = _INT64(0x3FE6A09E667F3BCD), _INT64(0x3FF0000000000000)
    shifted = builder.add(builder.bitcast(normal, _INT64), builder.sub(one, sqrt_half))
    exponent = builder.or_(
        builder.lshr(shifted, _INT64(52)), builder.bitcast(_DOUBLE(2.0**52), _INT64)
    )
    n = builder.fsub(builder.bitcast(exponent, _DOUBLE), bias)
    m = builder.bitcast(builder.add(builder.and_(shifted, _INT64(2**52 - 1)), sqrt_half), _DOUBLE)
    s = builder.fdiv(builder.fsub(m, _DOUBLE(1.0)), builder.fadd(m, _DOUBLE(1.0)))
    square = builder.fmul(s, s)
    series = _emit_polynomial(builder, square, [2 / k for k in range(3, 23, 2)])
    remainder = _emit_fma(
        builder, builder.fmul(s, square), series, builder.fmul(n, _DOUBLE(_LN2_LOW))
    )
    result = _emit_fma(
        builder, n, _DOUBLE(_LN2_HIGH), _emit_fma(builder, s, _DOUBLE(2.0), remainder)
    )
    nonpositive_result = _emit_select(builder, x, "==", 0.0, _DOUBLE(-math.inf), _DOUBLE(math.nan))
    return _emit_select(
        builder, x, ">", 0.0, _emit_select(builder, x, "<", math.inf, result, x), nonpositive_result
    )


def _emit_erfc(builder: Any, x: Any) -> Any:
    """Far out, the rounding of x² adds an error like that of the rounding of x."""
    size = _emit_call(builder, "llvm.fabs.f64", x)
    size = _emit_select(builder, size, ">", 28.0, _DOUBLE(28.0), size)
    reciprocal = builder.fdiv(_DOUBLE(1.0), builder.fadd(size, _DOUBLE(4.0)))
    argument = builder.fmul(builder.fsub(size, _DOUBLE(4.0)), reciprocal)
    scaled = builder.fmul(_emit_polynomial(builder, argument, _ERFC_COEFFICIENTS), reciprocal)
    tail = builder.fmul(scaled, _emit_exp(builder, builder.fneg(builder.fmul(size, size))))
    return _emit_select(builder, x, "<", 0.0, builder.fsub(_DOUBLE(2.0), tail), tail)


def _register_intrinsic(function: Callable[..., float], generate_ir: Callable[..., Any]) -> None:
    def infer_signature(a: Any, b: Any = None) -> Any:
        return types.float64(*(types.float64 for argument in (a, b) if argument is not None))

    type_callable(function)(lambda _: infer_signature)
    lower_builtin(function, types.VarArg(types.float64))(
        lambda context, builder, signature, arguments: generate_ir(builder, *arguments)
    )


def _make_library_call(name: str) -> Callable[..., Any]:
    symbol = f"llvm.{name}.f64" if name in ("sqrt", "fabs") else name
    return lambda builder, *arguments: _emit_call(builder, symbol, *arguments)


IR_GENERATORS: dict[Callable[..., float], Callable[..., Any]] = {
    **{function: _make_library_call(name) for function, name in scalar_math.PRIMITIVES.items()},
    scalar_math.exp: _emit_exp,
    scalar_math.log: _emit_log,
    scalar_math.erfc: _emit_erfc,
    scalar_math.divide: lambda builder, a, b: builder.fdiv(a, b),
    scalar_math.accumulate: lambda builder, a, b: builder.fadd(a, b, flags=["reassoc"]),
    # Inline expansion avoids compiling and linking a function for each use.
    scalar_math.select_min: lambda builder, a, b: builder.select(
        builder.fcmp_ordered("<", a, b), a, b
    ),
    scalar_math.select_max: lambda builder, a, b: builder.select(
        builder.fcmp_ordered(">", a, b), a, b
    ),
}
for _function, _generate_ir in IR_GENERATORS.items():
    _register_intrinsic(_function, _generate_ir)
