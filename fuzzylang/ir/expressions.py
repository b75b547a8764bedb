"""Formulas whose variables are indices, and whose constants are numbers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzylang.model.formula import Formula, apply_function


class AffineForm(NamedTuple):
    """constant + Σ coefficients[i] * variable i."""

    constant: float
    coefficients: dict[int, float]


@dataclass(frozen=True, slots=True)
class Expression:
    """A resolved formula. Two that have the same text are equal, even at different offsets."""

    formula: Formula
    """As written, with each named constant replaced by its value."""
    indices: Mapping[str, int] = field(compare=False)
    """The index in `System.variables` of each name in `formula`."""
    offset: int = field(compare=False)
    """The index of its first number in the parameter vector."""

    @property
    def variables(self) -> tuple[int, ...]:
        """The variables that it reads, each once."""
        return tuple(self.indices.values())

    @property
    def numbers(self) -> list[float]:
        """The numbers, in postfix order."""
        return [item for item in self.formula.postfix if not isinstance(item, str)]

    def reduce_postfix[T](
        self,
        number: Callable[[float], T],
        variable: Callable[[int], T],
        apply: Callable[[str, list[T]], T],
    ) -> T:
        """Reduce the expression bottom-up. `apply` receives a key of `operators.FUNCTIONS`."""
        return self.formula.reduce_postfix(number, lambda name: variable(self.indices[name]), apply)

    def compute_value(self, values: Sequence[float] | Mapping[int, float] = ()) -> float:
        """Return the value, given that of each variable by index; NaN or infinite if undefined."""
        return self.reduce_postfix(float, values.__getitem__, apply_function)

    def to_affine(self) -> AffineForm | None:
        """Return the coefficients, or None if the expression is not linear in its variables."""
        if (form := self.formula.to_affine()) is None:
            return None
        constant = form.pop("", 0.0)
        return AffineForm(constant, {self.indices[name]: value for name, value in form.items()})
