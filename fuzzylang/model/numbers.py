"""Named constants, and the numbers that are written in terms of them."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, WrapValidator

from fuzzylang.model.base import Model
from fuzzylang.model.formula import Formula


class ConstantExpression(float):
    """A number that is written as a formula of constants, such as `limit / 2`.

    It is a float with the formula's value, which `RuleBase` computes from its constants; outside a
    rule-base the value is NaN. It compares as a float, so code that must preserve the formula has
    to test for this class before it compares or caches a number.
    """

    __slots__ = ("formula",)
    formula: Formula

    def __new__(cls, formula: Formula, value: float = math.nan) -> Self:
        number = super().__new__(cls, value)
        number.formula = formula
        return number

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.formula, float(self))


def to_formula(number: float) -> Formula:
    """Return the formula of a number as it is written."""
    return number.formula if isinstance(number, ConstantExpression) else Formula(postfix=(number,))


def _validate_number(value: Any, validate: Callable[[Any], Any]) -> Any:
    if isinstance(value, ConstantExpression):
        return value
    if isinstance(value, dict | Formula):
        return ConstantExpression(Formula.model_validate(value))
    return validate(value)


def _serialize_number(value: Any) -> Any:
    return value.formula if isinstance(value, ConstantExpression) else value


type WithConstants[T] = Annotated[
    T, WrapValidator(_validate_number), PlainSerializer(_serialize_number)
]
"""A field of type T that also accepts a `Formula`, and stores it as a `ConstantExpression`."""
type Number = WithConstants[float]


class Constant(Model):
    """`const name = value`.

    Attributes
    ----------
    name
        The name by which formulas and numbers refer to it.
    value
        A number, or a `Formula` of other constants.
    """

    name: str
    value: Number
