"""Transfer functions as text, such as `4*exp(-0.1*s)/(0.25*s^2 + s)`."""

import math
import re
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError, RuleBaseError
from fuzzylang.language import formula
from fuzzylang.model.formula import apply_function

_MAX_ORDER = 50
_ONE = Polynomial([1.0])
_SYMBOLS = str.maketrans({"²": "^2", "³": "^3", "−": "-", "·": "*", "×": "*"})


class TransferFunction(NamedTuple):
    """exp(-delay·s) · numerator(s) / denominator(s)."""

    numerator: Polynomial
    denominator: Polynomial = _ONE
    delay: float = 0.0

    @property
    def order(self) -> int:
        """The higher degree of the two polynomials."""
        return max(self.numerator.degree(), self.denominator.degree())

    def choose_sample_time(self) -> float:
        """Return the greatest power of 10 that is at most a tenth of every time constant.

        A delay counts as a time constant, and a plant that has none gets 0.01.
        """
        constants = [1 / abs(complex(pole)) for pole in self.denominator.roots() if pole]
        shortest = min(filter(None, [*constants, self.delay]), default=0.1)
        return float(10.0 ** math.floor(math.log10(shortest / 10) + 1e-6))

    def to_state_space(self) -> tuple[FloatArray, FloatArray, FloatArray, float]:
        """Return A, B, C and D of the controllable canonical form."""
        order, leading = self.order, self.denominator.coef[-1]
        denominator = self.denominator.coef / leading
        numerator = np.pad(self.numerator.coef, (0, order - self.numerator.degree())) / leading
        a = np.eye(order, k=1)
        a[-1:] = -denominator[:-1]
        b = (np.arange(order) == order - 1).astype(float)
        return a, b, (numerator - numerator[-1] * denominator)[:-1], float(numerator[-1])


def parse_transfer_function(text: str) -> TransferFunction:
    """Parse a proper rational function of s. `2s` and `s(s + 1)` are products."""
    explicit = text.lower().replace("**", "^").translate(_SYMBOLS)
    explicit = re.sub(
        r"(?<![a-z\d.])e\s*\^\s*(?:(?=\()|(-[\d.]*\s*\*?\s*s))", _format_exp, explicit
    )
    explicit = re.sub(r"(?<![\d.]e)-", " - ", explicit)
    product = r"([\d.)]|(?<![a-z])s)\s*(?=\(|s(?![a-z])|exp)"
    # In 1/s(s + 1), textbooks mean the whole product as the denominator, and programs do not.
    if _has_ambiguous_denominator(explicit):
        raise InputError(
            f'the plant "{text:.80}" is ambiguous: put the whole denominator in parentheses'
        )
    try:
        parsed = formula(re.sub(product, r"\1*", explicit))
        with np.errstate(all="ignore"):
            result = parsed.reduce_postfix(_create_constant, _create_variable, _apply_operator)
    except RuleBaseError as error:
        reason = error.diagnostics[0].message
    except InputError as error:
        reason = str(error)
    else:
        numerator, denominator = result.numerator, result.denominator
        if not (np.isfinite([*numerator.coef, *denominator.coef]).all() and denominator.coef.any()):
            reason = "a coefficient is not finite, or the denominator is 0"
        elif numerator.degree() > denominator.degree():
            reason = "the numerator has a higher degree than the denominator"
        elif result.delay < 0:
            reason = "the delay is negative"
        else:
            return result
    raise InputError(f'the plant "{text:.80}" is not a transfer function like 2/(s + 1): {reason}')


def _format_exp(power: re.Match[str]) -> str:
    """Return the replacement of `e^` before a parenthesis, or of a whole `e^-2s`."""
    return f"exp({power[1]})" if power[1] else "exp"


def _has_ambiguous_denominator(text: str) -> bool:
    """Return whether an implicit product follows a division, at any depth of parentheses."""
    while not re.search(r"/\s*([\d.]+(e-?\d+)?|s)(\s*\^\s*\d+)?\s*[(s]", text):
        # Each pass replaces the innermost groups by a plain factor.
        text, group_count = re.subn(r"(exp\s*)?\([^()]*\)", lambda m: "x" if m[1] else "s", text)
        if not group_count:
            return False
    return True


def _create_constant(value: float) -> TransferFunction:
    return TransferFunction(Polynomial([value]))


def _create_variable(name: str) -> TransferFunction:
    if name != "s":
        raise InputError(f'the only variable is s, got "{name}"')
    return TransferFunction(Polynomial([0.0, 1.0]))


def _get_constant(operand: TransferFunction) -> float | None:
    is_constant = not (operand.order or operand.delay)
    return float(operand.numerator.coef[0] / operand.denominator.coef[0]) if is_constant else None


def _apply_operator(name: str, operands: list[TransferFunction]) -> TransferFunction:
    constants = [value for value in map(_get_constant, operands) if value is not None]
    if len(constants) == len(operands):
        return _create_constant(apply_function(name, constants))
    (a, b, delay), (c, d, other_delay) = operands[0], operands[-1]
    exponent = _get_constant(operands[-1])
    match name:
        case "negate":
            result = TransferFunction(-a, b, delay)
        case "*":
            result = TransferFunction(a * c, b * d, delay + other_delay)
        case "/":
            result = TransferFunction(a * d, b * c, delay - other_delay)
        case "+" | "-" if delay == other_delay and b == d:
            result = TransferFunction(a + c * (1 if name == "+" else -1), b, delay)
        case "+" | "-" if delay == other_delay:
            result = TransferFunction(a * d + c * b * (1 if name == "+" else -1), b * d, delay)
        case "^" if exponent is not None and exponent in range(-_MAX_ORDER, _MAX_ORDER + 1):
            a, b = (a, b) if exponent >= 0 else (b, a)
            power = int(abs(exponent))
            result = TransferFunction(a**power, b**power, delay * exponent)
        case "exp" if (a.degree(), a.coef[0], b.degree(), delay) == (1, 0, 0, 0):
            result = TransferFunction(_ONE, _ONE, float(-a.coef[1] / b.coef[0]))
        case _:
            raise InputError("use + - * /, integer powers, and one factor exp(-delay*s)")
    if result.order > _MAX_ORDER:
        raise InputError(f"its order is over the limit of {_MAX_ORDER}")
    return result
