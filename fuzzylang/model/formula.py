"""Arithmetic over the variables of a rule-base."""

import math
from collections.abc import Callable, Mapping
from typing import Self

from fuzzylang.diagnostics import format_suggestion
from fuzzylang.model.base import Model
from fuzzylang.operators import FUNCTIONS

Affine = dict[str, float]
"""Coefficients by variable; the constant is under the empty name."""


class Formula(Model):
    """A formula in postfix order, so that no length of formula needs recursion.

    An item is a number, the name of a variable or constant, or a key of `operators.FUNCTIONS`
    followed by "()": `2*x + sin(y)` is `(2, "x", "*()", "y", "sin()", "+()")`.
    """

    postfix: tuple[float | str, ...]

    def _validate_fields(self) -> None:
        depth = 0
        for item in self.postfix:
            if isinstance(item, str) and item.endswith("()"):
                if item[:-2] not in FUNCTIONS:
                    raise ValueError(
                        f"unknown function {item}; {format_suggestion(item[:-2], FUNCTIONS)}"
                    )
                depth -= FUNCTIONS[item[:-2]][1]
                if depth < 0:
                    raise ValueError(f"{item} has too few arguments")
            depth += 1
        if depth != 1:
            raise ValueError("a formula must leave exactly one value")

    @classmethod
    def from_coefficients(
        cls, coefficients: Mapping[str, float], constant: float | None = None
    ) -> Self:
        """Return a*x + b*y + ... + constant, with a negative number written as a subtraction.

        Parameters
        ----------
        coefficients
            The factor of each variable.
        constant
            The last summand, if any.

        Returns
        -------
        Formula
            The linear formula.
        """
        parts: list[tuple[float, list[str]]] = [(c, [x, "*()"]) for x, c in coefficients.items()]
        if constant is not None or not parts:
            parts.append((constant or 0.0, []))
        postfix: list[float | str] = [parts[0][0], *parts[0][1]]
        for number, rest in parts[1:]:
            postfix += [abs(number), *rest, "-()" if number < 0 else "+()"]
        return cls(postfix=tuple(postfix))

    def reduce_postfix[T](
        self,
        number: Callable[[float], T],
        variable: Callable[[str], T],
        apply: Callable[[str, list[T]], T],
    ) -> T:
        """Reduce the formula bottom-up, with one callback for each kind of item.

        Parameters
        ----------
        number, variable
            Convert a number, or a name.
        apply
            Combines the converted arguments of a key of `operators.FUNCTIONS`.

        Returns
        -------
        T
            The result of the last callback.
        """
        stack: list[T] = []
        for item in self.postfix:
            if not isinstance(item, str):
                stack.append(number(item))
            elif item.endswith("()"):
                start = len(stack) - FUNCTIONS[item[:-2]][1]
                stack[start:] = [apply(item[:-2], stack[start:])]
            else:
                stack.append(variable(item))
        return stack[0]

    def get_variables(self) -> list[str]:
        """Return the names that the formula reads, each once.

        Returns
        -------
        list of str
            The variables and constants, in written order.
        """
        names = (item for item in self.postfix if isinstance(item, str) and item[-2:] != "()")
        return list(dict.fromkeys(names))

    def compute_value(self, values: Mapping[str, float]) -> float:
        """Return the value at one point: NaN or infinite where the formula is undefined.

        Parameters
        ----------
        values
            The value of each name that the formula reads.

        Returns
        -------
        float
            The value.
        """
        return self.reduce_postfix(float, values.__getitem__, apply_function)

    def substitute_names(self, replacements: Mapping[str, float | Formula]) -> Formula:
        """Return the formula with each name in `replacements` replaced by its value.

        Parameters
        ----------
        replacements
            A number or formula for each name to replace.

        Returns
        -------
        Formula
            The new formula, or this one if nothing changes.
        """
        postfix: list[float | str] = []
        for item in self.postfix:
            value = replacements.get(item, item) if isinstance(item, str) else item
            postfix += value.postfix if isinstance(value, Formula) else [value]
        return self if tuple(postfix) == self.postfix else self.replace(postfix=postfix)

    def compute_depth(self) -> int:
        """Return the nesting depth. A sum of products, however long, is on one level.

        Returns
        -------
        int
            The number of levels.
        """
        return self.reduce_postfix(
            lambda number: (2, int(number < 0)), lambda _: (2, 0), _apply_nesting
        )[1]

    def to_affine(self) -> Affine | None:
        """Return the coefficients, or None if the formula is not linear in its variables.

        Returns
        -------
        dict or None
            The coefficient of each variable; the constant has the empty name.
        """
        form = self.reduce_postfix(
            lambda value: {"": value}, lambda name: {name: 1.0}, _apply_affine
        )
        return form if form and all(map(math.isfinite, form.values())) else None


def apply_function(name: str, arguments: list[float]) -> float:
    """Apply the entry `name` of `operators.FUNCTIONS`."""
    return FUNCTIONS[name][0](*arguments)


def _apply_nesting(name: str, operands: list[tuple[int, int]]) -> tuple[int, int]:
    """Combine the (precedence, depth) pairs of the operands."""
    precedence = {"negate": -1, "+": 0, "-": 0, "*": 1, "/": 1}.get(name, 2)
    if precedence in (0, 1):
        (left, a), (right, b) = operands
        return precedence, max(a + (left < precedence), b + (right <= precedence))
    return precedence, max((depth + 1 for _, depth in operands), default=0)


def _apply_affine(name: str, arguments: list[Affine | None]) -> Affine | None:
    forms = [form for form in arguments if form is not None]
    if len(forms) < len(arguments):
        return None
    function = FUNCTIONS[name][0]
    constant = [len(form) == 1 and "" in form for form in forms]
    if all(constant):
        return {"": function(*(form[""] for form in forms))}
    if name in ("+", "-"):
        left, right = forms
        left.update({x: function(left.get(x, 0.0), c) for x, c in right.items()})
        return left
    if name == "negate":
        return {x: -c for x, c in forms[0].items()}
    if name in ("*", "/") and constant[1]:
        return {x: function(c, forms[1][""]) for x, c in forms[0].items()}
    if name == "*" and constant[0]:
        return {x: forms[0][""] * c for x, c in forms[1].items()}
    return None
