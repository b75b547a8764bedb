"""The functions of formulas, the hedges and the norms as nodes, with their derivatives.

Values come from the scalar functions of `operators`. Only the derivatives are written here.
"""

import functools
import math
from collections.abc import Callable, Sequence

from fuzzylang import operators, scalar_math
from fuzzylang.analysis.verification import interval_kernels as kernels
from fuzzylang.analysis.verification.graph import (
    DerivativeRule,
    Differentiate,
    Graph,
    Node,
    differentiate_unknown,
)
from fuzzylang.analysis.verification.interval_kernels import TINY
from fuzzylang.operators import FUNCTIONS, Norm

EPSILON = float(scalar_math.EPSILON)
# The relative error of a function from the C library, or of a few arithmetic operations.
_LIBRARY_ERROR = 8 * EPSILON
_STEP_FUNCTIONS = ("floor", "ceil", "round", "sign")
_COMPARISON_SIGNS = {"lt": -1.0, "le": -1.0, "gt": 1.0, "ge": 1.0}
_EXACT_FUNCTIONS = ("/", "abs", "sqrt", "fmod", *_STEP_FUNCTIONS, *_COMPARISON_SIGNS)
# The phase, period and value of each extremum.
_PERIODIC_EXTREMA = {
    "sin": (math.pi / 2, math.tau, 1.0, -math.pi / 2, math.tau, -1.0),
    "cos": (0.0, math.tau, 1.0, math.pi, math.tau, -1.0),
    "tan": (math.pi / 2, math.pi, math.inf, math.pi / 2, math.pi, -math.inf),
}
# Each takes the argument x and the result y.
_UNARY_DERIVATIVES: dict[str, Callable[[Node, Node], Node]] = {
    "sin": lambda x, y: apply_function("cos", x),
    "cos": lambda x, y: -apply_function("sin", x),
    "tan": lambda x, y: 1 + y * y,
    "asin": lambda x, y: 1 / apply_function("sqrt", 1 - x * x),
    "acos": lambda x, y: -1 / apply_function("sqrt", 1 - x * x),
    "atan": lambda x, y: 1 / (1 + x * x),
    "sinh": lambda x, y: apply_function("cosh", x),
    "cosh": lambda x, y: apply_function("sinh", x),
    "tanh": lambda x, y: 1 - y * y,
    "asinh": lambda x, y: 1 / apply_function("sqrt", x * x + 1),
    "acosh": lambda x, y: 1 / apply_function("sqrt", x * x - 1),
    "atanh": lambda x, y: 1 / (1 - x * x),
    "exp": lambda x, y: y,
    "log": lambda x, y: 1 / x,
    "log2": lambda x, y: 1 / (x * math.log(2)),
    "log10": lambda x, y: 1 / (x * math.log(10)),
    "log1p": lambda x, y: 1 / (1 + x),
    "sqrt": lambda x, y: 0.5 / y,
    "abs": lambda x, y: x.graph.build_choice(x, 0.0, -1.0, 1.0),
    **dict.fromkeys(_STEP_FUNCTIONS, lambda x, y: y.build_jump()),
}


def build_function(graph: Graph, name: str, arguments: Sequence[Node]) -> Node:
    """Apply the entry `name` of `operators.FUNCTIONS`, at once if the arguments are numbers."""
    numbers = list(map(get_number, arguments))
    if None not in numbers:
        value = FUNCTIONS[name][0](*numbers)
        return graph.add_constant(value) if math.isfinite(value) else graph.unbounded
    return apply_function(name, *arguments)


def get_number(node: Node) -> float | None:
    """Return the value of a node that is a single constant, else None."""
    is_number = node.kernel is None and not node.input_mask and len(set(node.numbers)) == 1
    return node.numbers[0] if is_number else None


def apply_function(name: str, a: Node, b: Node | None = None) -> Node:
    """Apply the entry `name` of `operators.FUNCTIONS` to one or two nodes."""
    graph = a.graph
    if b is None:
        if name == "negate":
            return -a
        return _add_function(
            name, a, graph.zero, lambda y, d: _UNARY_DERIVATIVES[name](a, y) * d(a)
        )
    if name in _COMPARISON_SIGNS:
        return _build_comparison(name, a, b)
    return _BINARY_BUILDERS[name](a, b)


@functools.cache
def _ignore_second_argument(function: Callable[[float], float]) -> Norm:
    def call_unary(a: float, _: float) -> float:
        return function(a)

    return call_unary


def _add_function(name: str, a: Node, b: Node, build_derivative: DerivativeRule | None) -> Node:
    function, argument_count = FUNCTIONS[name]
    error = 0.0 if name in _EXACT_FUNCTIONS else _LIBRARY_ERROR
    return a.graph.add_operation(
        kernels.enclose_function,
        [a, b],
        build_derivative,
        numbers=[error, *_PERIODIC_EXTREMA.get(name, ())],
        function=_ignore_second_argument(function) if argument_count == 1 else function,
    )


def _build_comparison(name: str, a: Node, b: Node) -> Node:
    if (threshold := get_number(b)) is not None:
        neighbor = math.nextafter(threshold, -math.inf if name in ("lt", "ge") else math.inf)
        a.graph.cuts.setdefault(a, set()).update((threshold, neighbor))
    sign = _COMPARISON_SIGNS[name]
    return _add_function(name, a, b, lambda y, d: y.build_jump() * d(a - b) * sign)


def _guard_domain(test: Node, value: Node, otherwise: Node) -> Node:
    """Return `value` in a box where `test` is positive throughout, else include `otherwise`."""
    return test.graph.build_choice(test, test.graph.add_constant(0.0, 5e-324), otherwise, value)


def _build_quotient(a: Node, b: Node) -> Node:
    quotient = _add_function("/", a, b, lambda y, d: (d(a) - y * d(b)) / b)
    if get_number(b):
        return quotient
    return _guard_domain(apply_function("abs", b), quotient, a.graph.unbounded)


def _build_power(a: Node, b: Node) -> Node:
    graph, exponent = a.graph, get_number(b)
    if exponent in (0.0, 1.0):
        return a if exponent else graph.one

    def build_derivative(y: Node, d: Differentiate) -> Node:
        lowered = b - 1 if exponent is None else graph.add_constant(exponent - 1)
        return b * _build_power(a, lowered) * d(a) + y * apply_function("log", a) * d(b)

    power = _add_function("^", a, b, build_derivative)
    if exponent is None:
        # A negative base is undefined between the corners, unless the exponent is constant.
        undefined = graph.build_choice(a, graph.add_constant(-TINY, 0.0), graph.unbounded, 0.0)
        return power + graph.build_failure([b.build_jump()]) * undefined
    if exponent < 0 and exponent.is_integer():
        return _guard_domain(apply_function("abs", a), power, graph.unbounded)
    return power


def _build_angle(a: Node, b: Node) -> Node:
    angle = _add_function("atan2", a, b, lambda y, d: (b * d(a) - a * d(b)) / (a * a + b * b))
    distance_from_cut = a.graph.build_extremum([apply_function("abs", a), b], 1.0)
    return _guard_domain(distance_from_cut, angle, a.graph.add_constant(-math.pi, math.pi))


def _build_remainder(a: Node, b: Node) -> Node:
    graph = a.graph
    ratio = _build_quotient(a, b) * graph.add_constant(1 - 2 * EPSILON, 1 + 2 * EPSILON)
    count = apply_function("floor", apply_function("abs", ratio))

    def build_derivative(_: Node, d: Differentiate) -> Node:
        jump = count.build_jump() * (d(a) * graph.unbounded + d(b) * graph.unbounded)
        return d(a) - count * apply_function("sign", ratio) * d(b) + jump

    wrapped = graph.add_constant(0.0, 1.0) * apply_function("sign", a) * apply_function("abs", b)
    return _guard_domain(count.build_jump(), wrapped, _add_function("fmod", a, b, build_derivative))


def _build_equality(a: Node, b: Node) -> Node:
    return apply_function("le", a, b) * apply_function("ge", a, b)


_BINARY_BUILDERS: dict[str, Callable[[Node, Node], Node]] = {
    "+": Node.__add__,
    "-": Node.__sub__,
    "*": Node.__mul__,
    "/": _build_quotient,
    "^": _build_power,
    "atan2": _build_angle,
    "fmod": _build_remainder,
    "min": lambda a, b: a.graph.build_extremum([a, b], -1.0),
    "max": lambda a, b: a.graph.build_extremum([a, b], 1.0),
    "eq": _build_equality,
    "neq": lambda a, b: 1 - _build_equality(a, b),
}


def _build_distance_to_end(degree: Node) -> Node:
    return degree.graph.build_extremum([degree, 1 - degree], -1.0)


# Each takes the degree x, the amount and the result y.
_HEDGE_DERIVATIVES: dict[Norm, Callable[[Node, float, Node], Node]] = {
    operators.complement: lambda x, _, y: x.graph.add_constant(-1.0),
    operators.very: lambda x, _, y: 2 * x,
    operators.extremely: lambda x, _, y: 3 * (x * x),
    operators.somewhat: lambda x, _, y: 0.5 / y,
    operators.intensify: lambda x, _, y: 4 * _build_distance_to_end(x),
    operators.seldom: lambda x, _, y: 0.25 / _build_distance_to_end(y),
    scalar_math.pow: lambda x, p, y: p * _build_power(x, x.graph.add_constant(p - 1)),
}


def apply_hedge(function: Norm, degree: Node, amount: float = 0.0) -> Node:
    """Apply a function of `operators.HEDGES`."""
    graph = degree.graph
    if function is operators.product:
        return degree * amount
    if function is operators.return_one:
        return graph.one

    def build_derivative(y: Node, d: Differentiate) -> Node:
        derivative = _HEDGE_DERIVATIVES.get(function)
        return (
            derivative(degree, amount, y) * d(degree) if derivative else differentiate_unknown(y, d)
        )

    is_complement = function is operators.complement
    return graph.add_operation(
        kernels.enclose_norm,
        [degree, graph.add_constant(amount or 1.0)],
        build_derivative,
        numbers=(0.0, 0.0, 0.0) if is_complement else (_LIBRARY_ERROR, 0.0, TINY),
        function=function,
    )


def _build_squared_ratio(numerator: Node, denominator: Node) -> Node:
    """Return the square of a ratio that is known to lie in [0, 1]."""
    ratio = numerator.graph.build_clip(numerator / denominator, 0.0, 1.0)
    return ratio * ratio


def _differentiate_einstein_product(a: Node, b: Node) -> Node:
    divisor = 1 + (1 - a) * (1 - b)
    return b * (2 - b) / (divisor * divisor)


# ∂ norm(a, b) / ∂a. Norms are symmetric.
_NORM_DERIVATIVES: dict[Norm, Callable[[Node, Node], Node]] = {
    operators.probor: lambda a, b: 1 - b,
    operators.einstein_product: _differentiate_einstein_product,
    operators.einstein_sum: lambda a, b: (1 - b * b) / ((1 + a * b) * (1 + a * b)),
    operators.hamacher_product: lambda a, b: _build_squared_ratio(
        b, apply_norm(operators.probor, [a, b])
    ),
    operators.hamacher_sum: lambda a, b: _build_squared_ratio(1 - b, 1 - a * b),
}


def _differentiate_threshold_norm(y: Node, d: Differentiate) -> Node:
    """Differentiate a norm that switches between two formulas, within rounding of a threshold."""
    graph, (a, b) = y.graph, y.operands
    error = 2 * operators.get_rounding_error(1.0)
    minimum, maximum = (graph.build_extremum([a, b], sign) for sign in (-1.0, 1.0))
    total, one = a + b, graph.one
    above_one = graph.add_constant(1 - 4 * EPSILON, 1 + error)
    below_one = graph.add_constant(1 - error, 1.0)
    choices: dict[Norm, tuple[Node, Node, Node, Node]] = {
        operators.bounded_product: (total, above_one, graph.zero, total),
        operators.bounded_sum: (total, below_one, total, one),
        operators.nilpotent_min: (total, above_one, graph.zero, minimum),
        operators.nilpotent_max: (total, below_one, maximum, one),
        operators.drastic_product: (maximum, below_one, graph.zero, minimum),
        operators.drastic_sum: (minimum, graph.add_constant(0.0, TINY), maximum, one),
    }
    if y.function not in choices:
        return differentiate_unknown(y, d)
    test, threshold, below, above = choices[y.function]
    if y.function in (operators.bounded_product, operators.bounded_sum):
        return graph.build_choice(test, threshold, d(below), d(above))
    return d(graph.build_choice(test, threshold, below, above))


def _apply_binary_norm(norm: Norm, a: Node, b: Node) -> Node:
    partial = _NORM_DERIVATIVES.get(norm)

    def build_derivative(y: Node, d: Differentiate) -> Node:
        if partial is None:
            return _differentiate_threshold_norm(y, d)
        return partial(a, b) * d(a) + partial(b, a) * d(b)

    numbers = (_LIBRARY_ERROR, 0.0, TINY) if partial else (0.0, 0.0, 0.0)
    operands = [a, a.graph.build_extremum([b, 1.0], -1.0)]
    return a.graph.add_operation(
        kernels.enclose_norm, operands, build_derivative, numbers=numbers, function=norm
    )


def apply_norm(norm: Norm, degrees: Sequence[Node]) -> Node:
    """Join one or more degrees from left to right, by a t-norm or an aggregation."""
    graph = degrees[0].graph
    if norm in (scalar_math.select_min, scalar_math.select_max):
        return graph.build_extremum(degrees, 1.0 if norm is scalar_math.select_max else -1.0)
    if norm is operators.add:
        return graph.build_sum(degrees)
    if norm is operators.product:
        return functools.reduce(Node.__mul__, degrees)
    return functools.reduce(functools.partial(_apply_binary_norm, norm), degrees)
