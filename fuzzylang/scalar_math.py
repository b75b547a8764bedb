"""The arithmetic that kernels are made of.

Kernels run as Python, compile with Numba and translate to C. The functions in `PRIMITIVES` are
C's: they give NaN or infinity where Python's own would raise.
"""

import math
from collections.abc import Callable
from typing import Self

INFINITY = math.inf
NAN = math.nan


class PrecisionConstant(float):
    """A constant that takes the value `float32` in single-precision C.

    Arithmetic on it gives a plain float: derive a value in the kernel, not at module level.
    """

    __slots__ = ("float32",)
    float32: float

    def __new__(cls, float64: float, float32: float) -> Self:
        constant = super().__new__(cls, float64)
        constant.float32 = float32
        return constant

    def __getnewargs__(self) -> tuple[float, float]:  # type: ignore[override]
        return float(self), self.float32


EPSILON = PrecisionConstant(2.0**-52, float32=2.0**-23)
# Areas or heights whose relative difference is below this are equal.
TIE_TOLERANCE = PrecisionConstant(1e-12, float32=2e-6)
# The relative error that numerical integration may make in an area.
INTEGRATION_TOLERANCE = PrecisionConstant(1e-11, float32=2e-6)
# Strengths below this are close to underflow.
UNDERFLOW_THRESHOLD = PrecisionConstant(1e-250, float32=1e-25)
# Below this a number has too few digits to divide by.
MIN_DIVISOR = PrecisionConstant(1e-312, float32=1e-39)

PRIMITIVES: dict[Callable[..., float], str] = {}
"""Each primitive, with its name in math.h."""


def _register_primitive(
    name: str, function: Callable[..., float], on_error: Callable[..., float] = lambda *_: NAN
) -> Callable[..., float]:
    def call_primitive(*arguments: float) -> float:
        try:
            return function(*arguments)
        except ValueError, OverflowError:
            return on_error(*arguments)

    call_primitive.__name__ = call_primitive.__qualname__ = name
    PRIMITIVES[call_primitive] = name
    return call_primitive


def _make_pole_handler(pole: float) -> Callable[[float], float]:
    return lambda x: -INFINITY if x == pole else NAN


def _handle_power_error(base: float, exponent: float) -> float:
    if base < 0 and exponent % 1:
        return NAN
    return math.copysign(INFINITY, base) if exponent % 2 == 1 else INFINITY


def _round_half_away(x: float) -> float:
    fraction, whole = math.modf(x)
    return whole + math.copysign(abs(fraction) >= 0.5, x)


exp = _register_primitive("exp", math.exp, lambda _: INFINITY)
log = _register_primitive("log", math.log, _make_pole_handler(0))
log2 = _register_primitive("log2", math.log2, _make_pole_handler(0))
log10 = _register_primitive("log10", math.log10, _make_pole_handler(0))
log1p = _register_primitive("log1p", math.log1p, _make_pole_handler(-1))
pow = _register_primitive("pow", math.pow, _handle_power_error)
sqrt = _register_primitive("sqrt", math.sqrt)
erfc = _register_primitive("erfc", math.erfc)
sin = _register_primitive("sin", math.sin)
cos = _register_primitive("cos", math.cos)
tan = _register_primitive("tan", math.tan)
asin = _register_primitive("asin", math.asin)
acos = _register_primitive("acos", math.acos)
atan = _register_primitive("atan", math.atan)
atan2 = _register_primitive("atan2", math.atan2)
sinh = _register_primitive("sinh", math.sinh, lambda x: x * INFINITY)
cosh = _register_primitive("cosh", math.cosh, lambda _: INFINITY)
tanh = _register_primitive("tanh", math.tanh)
asinh = _register_primitive("asinh", math.asinh)
acosh = _register_primitive("acosh", math.acosh)
atanh = _register_primitive("atanh", math.atanh, lambda x: x * INFINITY if abs(x) == 1 else NAN)
fabs = _register_primitive("fabs", math.fabs)
fmod = _register_primitive("fmod", math.fmod)
floor = _register_primitive("floor", lambda x: float(math.floor(x)), lambda x: x)
ceil = _register_primitive("ceil", lambda x: float(math.ceil(x)), lambda x: x)
round = _register_primitive("round", _round_half_away)


def divide(a: float, b: float) -> float:
    """a / b where b may be 0. Compiled, it is the plain division."""
    return a / b if b else a * math.copysign(INFINITY, b)


def accumulate(total: float, term: float) -> float:
    """total + term. Compiled, a loop may add its terms in any order, so that it vectorises."""
    return total + term


def select_min(a: float, b: float) -> float:
    return a if a < b else b


def select_max(a: float, b: float) -> float:
    return a if a > b else b


def clip(x: float, low: float, high: float) -> float:
    """x, held between low and high. NaN stays NaN."""
    return select_min(high, select_max(low, x))


def interpolate_linear(x: float, x0: float, y0: float, x1: float, y1: float) -> float:
    """Return the line through two points at x, from the lower one for accuracy near 0."""
    if y0 <= y1:
        return y0 + (y1 - y0) * ((x - x0) / (x1 - x0))
    return y1 + (y0 - y1) * ((x1 - x) / (x1 - x0))


def evaluate_s_curve(t: float) -> float:
    """Two parabolas that lead from (0, 0) to (1, 1)."""
    return 2.0 * t * t if t <= 0.5 else 1.0 - 2.0 * (1.0 - t) * (1.0 - t)


def evaluate_logistic(odds: float) -> float:
    return 1.0 / (1.0 + exp(-odds))


def evaluate_log_logistic(odds: float) -> float:
    return select_min(odds, 0.0) - log1p(exp(-abs(odds)))


def one_minus_exp(x: float) -> float:
    """For x <= 0. Unlike the C library's expm1, it vectorises."""
    series = -x * (1.0 + x / 2.0 * (1.0 + x / 3.0 * (1.0 + x / 4.0 * (1.0 + x / 5.0))))
    return 1.0 - exp(x) if x < -0.004 else series
