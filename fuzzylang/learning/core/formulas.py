"""The numbers of a formula as parameters: which are free, and the derivatives by them."""

import functools
import itertools
from collections.abc import Callable, Collection, Container, Mapping
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.model import Formula
from fuzzylang.operators import FUNCTIONS

type Postfix = list[float | str]

_UFUNCS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negate": np.negative,
    "min": np.minimum,
    "max": np.maximum,
    **{name: getattr(np, name) for name in ("sin", "cos", "tanh", "exp", "log", "sqrt", "abs")},
}


def create_formula(*postfix: float | str) -> Formula:
    """Return a formula without validating it."""
    return Formula.model_construct(postfix=postfix)


def replace_items(formula: Formula, items: Mapping[int, float | str]) -> Formula:
    """Return the formula with other items at some indices of its postfix."""
    return create_formula(*(items.get(index, item) for index, item in enumerate(formula.postfix)))


def evaluate_on_arrays(formula: Formula, columns: Mapping[str, Any]) -> Any:
    """Return the value of a formula, given an array for each variable."""
    with np.errstate(all="ignore"):
        return formula.reduce_postfix(
            float, columns.__getitem__, lambda name, operands: _get_ufunc(name)(*operands)
        )


@functools.cache
def _get_ufunc(name: str) -> Callable[..., Any]:
    return _UFUNCS.get(name) or np.vectorize(FUNCTIONS[name][0], otypes=[float])


class _Subexpression(NamedTuple):
    postfix: Postfix
    as_summand: Postfix
    """The postfix with an explicit coefficient."""
    has_coefficient: bool


def insert_unit_coefficients(formula: Formula, constants: Container[str]) -> Formula:
    """Return the formula with its implicit coefficients: `a - b` becomes `1*a - 1*b`.

    A name in `constants` counts as a coefficient.
    """

    def visit_coefficient(item: float | str) -> _Subexpression:
        return _Subexpression([item], [item], True)

    def visit_name(name: str) -> _Subexpression:
        if name in constants:
            return visit_coefficient(name)
        return _Subexpression([name], [1.0, name, "*()"], False)

    def visit_operation(name: str, operands: list[_Subexpression]) -> _Subexpression:
        operator = f"{name}()"
        postfix = [*itertools.chain.from_iterable(part.postfix for part in operands), operator]
        factors = operands[:1] if name == "^" else operands
        has_coefficient = any(factor.has_coefficient for factor in factors)
        if name in ("+", "-"):
            as_summand = [*operands[0].as_summand, *operands[1].as_summand, operator]
        elif has_coefficient or not operands:
            as_summand, has_coefficient = postfix, True
        elif name in ("*", "/"):
            as_summand = [*operands[0].as_summand, *operands[1].postfix, operator]
        elif name == "negate":
            as_summand = [-1.0, *postfix[:-1], "*()"]
        else:
            as_summand = [1.0, *postfix, "*()"]
        return _Subexpression(postfix, as_summand, has_coefficient)

    result = formula.reduce_postfix(visit_coefficient, visit_name, visit_operation).as_summand
    return formula if len(result) == len(formula.postfix) else create_formula(*result)


def find_free_numbers(formula: Formula, constants: Container[str]) -> list[int]:
    """Return the postfix indices of the numbers that may be tuned.

    Exponents are excluded, and so is a number in a subexpression of `constants`, such as `k / 2`.
    """
    indices = itertools.count()
    # The free numbers of a subexpression, and whether it reads a constant, and a variable.
    type Summary = tuple[list[int], bool, bool]

    def visit_name(name: str) -> Summary:
        next(indices)
        return [], name in constants, name not in constants

    def visit_operation(name: str, operands: list[Summary]) -> Summary:
        index = next(indices)
        reads_constant = any(operand[1] for operand in operands)
        reads_variable = any(operand[2] for operand in operands)
        last_operand = index - 1 - (formula.postfix[index - 1] == "negate()")
        if name == "^" and operands[1][0] == [last_operand]:
            operands = operands[:1]
        if reads_constant and not reads_variable:
            operands = []
        return [i for operand in operands for i in operand[0]], reads_constant, reads_variable

    summary: Summary = formula.reduce_postfix(
        lambda _: ([next(indices)], False, False), visit_name, visit_operation
    )
    return summary[0]


class _NonlinearError(Exception):
    pass


def find_regressors(formula: Formula, indices: Collection[int]) -> dict[int, Formula] | None:
    """Return ∂formula/∂number for the numbers at `indices` of the postfix.

    The result is None unless the formula is linear in those numbers together.
    """
    counter = itertools.count()
    type Derivatives = tuple[Postfix, dict[int, Postfix]]

    def visit_leaf(item: float | str) -> Derivatives:
        index = next(counter)
        return [item], {index: [1.0]} if index in indices else {}

    def multiply_postfix(left: Postfix, right: Postfix) -> Postfix:
        return right if left == [1.0] else [*left, *right, "*()"]

    def visit_operation(name: str, operands: list[Derivatives]) -> Derivatives:
        next(counter)
        postfix = [*itertools.chain.from_iterable(operand[0] for operand in operands), f"{name}()"]
        if not any(derivatives for _, derivatives in operands):
            return postfix, {}
        (left, by_left), (right, by_right) = operands[0], operands[-1]
        if name == "+":
            return postfix, by_left | by_right
        if name in ("-", "negate"):
            negated = {index: [*items, "negate()"] for index, items in by_right.items()}
            return postfix, by_left | negated
        if name == "*" and not (by_left and by_right):
            factor, derivatives = (right, by_left) if by_left else (left, by_right)
            return postfix, {i: multiply_postfix(items, factor) for i, items in derivatives.items()}
        if name == "/" and not by_right:
            return postfix, {i: [*items, *right, "/()"] for i, items in by_left.items()}
        raise _NonlinearError

    try:
        _, derivatives = formula.reduce_postfix(visit_leaf, visit_leaf, visit_operation)
    except _NonlinearError:
        return None
    return {index: create_formula(*items) for index, items in derivatives.items()}


def find_unit_factor(regressor: Formula) -> tuple[str, float] | None:
    """Return (name, sign) if the regressor is ± one variable; the name is "" if it is ±1."""
    factors = [item for item in (regressor.to_affine() or {}).items() if item[1]]
    return factors[0] if len(factors) == 1 and abs(factors[0][1]) == 1 else None
