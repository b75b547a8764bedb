"""Norms, hedges and the functions of formulas, each as one scalar function."""

from collections.abc import Callable
from math import pi

from fuzzylang import scalar_math
from fuzzylang.scalar_math import (
    EPSILON,
    TIE_TOLERANCE,
    divide,
    evaluate_log_logistic,
    evaluate_logistic,
    evaluate_s_curve,
    one_minus_exp,
    select_max,
    select_min,
    sqrt,
)

Norm = Callable[[float, float], float]


def product(a: float, b: float) -> float:
    return a * b


def get_rounding_error(degree: float) -> float:
    """Return the rounding tolerance of a sum of two degrees near 1, given the smaller one."""
    return 8.0 * EPSILON + TIE_TOLERANCE * degree


def bounded_product(a: float, b: float) -> float:
    """max(0, a + b - 1), which is 0 where a + b is 1 up to rounding. 1 is its identity."""
    low, high = select_min(a, b), select_max(a, b)
    excess = low - (1.0 - high)
    return excess if excess > get_rounding_error(low) or high == 1.0 else 0.0


def drastic_product(a: float, b: float) -> float:
    return nilpotent_min(a, b) if complement(select_max(a, b), 0.0) == 0.0 else 0.0


def einstein_product(a: float, b: float) -> float:
    return a * b / (2.0 - probor(a, b))


def hamacher_product(a: float, b: float) -> float:
    """ab / (a + b - ab)"""
    return select_min(a, b) * (select_max(a, b) / probor(a, b)) if a + b > 0.0 else 0.0


def nilpotent_min(a: float, b: float) -> float:
    return select_min(a, b) if bounded_product(a, b) > 0.0 else 0.0


def add(a: float, b: float) -> float:
    return a + b


def probor(a: float, b: float) -> float:
    """a + b - ab, in a form that is exactly 1 when either is."""
    return select_max(a, b) + select_min(a, b) * (1.0 - select_max(a, b))


def bounded_sum(a: float, b: float) -> float:
    """min(1, a + b), which is 1 where a + b is 1 up to rounding."""
    return a + b if a + b < 1.0 - get_rounding_error(select_min(a, b)) else 1.0


def drastic_sum(a: float, b: float) -> float:
    return select_max(a, b) if select_min(a, b) == 0.0 else 1.0


def einstein_sum(a: float, b: float) -> float:
    return select_min((a + b) / (1.0 + a * b), 1.0)


def hamacher_sum(a: float, b: float) -> float:
    """(a + b - 2ab) / (1 - ab), in a form that keeps its precision near 0 and 1."""
    either = a * (1.0 - b) + b * (1.0 - a)
    return either / (either + (1.0 - a) * (1.0 - b)) if select_max(a, b) < 1.0 else 1.0


def nilpotent_max(a: float, b: float) -> float:
    return select_max(a, b) if bounded_sum(a, b) < 1.0 else 1.0


T_NORMS: dict[str, Norm] = {
    "min": select_min,
    "product": product,
    "bounded": bounded_product,
    "drastic": drastic_product,
    "einstein": einstein_product,
    "hamacher": hamacher_product,
    "nilpotent": nilpotent_min,
}
S_NORMS: dict[str, Norm] = {
    "max": select_max,
    "probor": probor,
    "bounded": bounded_sum,
    "drastic": drastic_sum,
    "einstein": einstein_sum,
    "hamacher": hamacher_sum,
    "nilpotent": nilpotent_max,
}
AGGREGATIONS: dict[str, Norm] = {**S_NORMS, "sum": add}
THRESHOLD_T_NORMS = ("bounded", "drastic", "nilpotent")
"""These are 0 wherever a + b <= 1, unless a or b is exactly 1."""
DUALS = dict(zip(T_NORMS, S_NORMS, strict=True))


def complement(degree: float, _: float) -> float:
    """1 - degree, which is 0 where the degree is 1 up to rounding."""
    return 0.0 if 1.0 - degree <= get_rounding_error(0.0) else 1.0 - degree


def complement_of_odds(odds: float, power: float) -> float:
    """1 - degree^power, from the degree's log-odds."""
    return (
        evaluate_logistic(-odds)
        if power == 1.0
        else complement_of_log(evaluate_log_logistic(odds), power)
    )


def complement_of_log(logarithm: float, power: float) -> float:
    return one_minus_exp(power * logarithm)


def very(degree: float, _: float) -> float:
    return degree * degree


def extremely(degree: float, _: float) -> float:
    return degree * degree * degree


def somewhat(degree: float, _: float) -> float:
    return sqrt(degree)


def intensify(degree: float, _: float) -> float:
    """Pushes degrees away from 1/2."""
    return evaluate_s_curve(degree)


def seldom(degree: float, _: float) -> float:
    """Pulls degrees towards 1/2: the inverse of `intensify`."""
    return sqrt(degree / 2.0) if degree <= 0.5 else 1.0 - sqrt((1.0 - degree) / 2.0)


def return_one(degree: float, _: float) -> float:
    return 1.0


HEDGES: dict[str, Callable[[float, float], float]] = {
    "not": complement,
    "very": very,
    "extremely": extremely,
    "somewhat": somewhat,
    "intensify": intensify,
    "seldom": seldom,
    "any": return_one,
    "power": scalar_math.pow,
    "scale": product,
}
"""Each takes a degree and an amount, which only those in `HEDGES_WITH_AMOUNT` use."""
HEDGES_WITH_AMOUNT = ("power", "scale")


def subtract(a: float, b: float) -> float:
    return a - b


def negate(a: float) -> float:
    return -a


def get_pi() -> float:
    return pi


def sign(a: float) -> float:
    return 1.0 if a > 0.0 else -1.0 if a < 0.0 else a


# Unlike `lesser`, `greater` and `<`, what follows never hides a NaN.
def select_min_or_nan(a: float, b: float) -> float:
    return a if a < b or a != a else b


def select_max_or_nan(a: float, b: float) -> float:
    return a if a > b or a != a else b


def is_less(a: float, b: float) -> float:
    return 1.0 if a < b else 0.0 if a >= b else a + b


def is_equal(a: float, b: float) -> float:
    return 1.0 - is_less(a, b) - is_less(b, a)


def is_greater(a: float, b: float) -> float:
    return is_less(b, a)


def is_unequal(a: float, b: float) -> float:
    return 1.0 - is_equal(a, b)


def is_at_most(a: float, b: float) -> float:
    return 1.0 - is_less(b, a)


def is_at_least(a: float, b: float) -> float:
    return 1.0 - is_less(a, b)


_UNARY = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp log log2 log10 log1p sqrt"

FUNCTIONS: dict[str, tuple[Callable[..., float], int]] = {
    "+": (add, 2),
    "-": (subtract, 2),
    "*": (product, 2),
    "/": (divide, 2),
    "^": (scalar_math.pow, 2),
    "negate": (negate, 1),
    "pi": (get_pi, 0),
    **{name: (getattr(scalar_math, name), 1) for name in f"{_UNARY} floor ceil round".split()},
    "abs": (scalar_math.fabs, 1),
    "sign": (sign, 1),
    "atan2": (scalar_math.atan2, 2),
    "fmod": (scalar_math.fmod, 2),
    "min": (select_min_or_nan, 2),
    "max": (select_max_or_nan, 2),
    "lt": (is_less, 2),
    "le": (is_at_most, 2),
    "gt": (is_greater, 2),
    "ge": (is_at_least, 2),
    "eq": (is_equal, 2),
    "neq": (is_unequal, 2),
}
"""What a formula can apply, with its number of arguments."""
