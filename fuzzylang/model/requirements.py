"""Requirements: claims about an output, which `analysis` proves or refutes."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from fuzzylang.model.base import Model
from fuzzylang.model.names import find_category
from fuzzylang.model.numbers import Number
from fuzzylang.model.variables import Variable, compute_category_codes

DIRECTIONS = ("increases", "decreases")
SLOPE = "slope"
_VALUE_COUNTS = {"<": 1, "<=": 1, ">": 1, ">=": 1, "=": 1, "in": 2}


class Constraint(Model):
    """The claim of a requirement, or one condition after its `when`.

    Attributes
    ----------
    variable
        The name of an output for a claim, or of an input for a condition.
    operator
        A comparison, "in" for a closed interval, "is" or "is not" for categories, or a direction.
    values
        One number for a comparison, or two for "in".
    categories
        One or more categories or classes for "is", or one for "is not".
    """

    variable: str
    operator: Literal["<", "<=", ">", ">=", "=", "in", "is", "is not", "increases", "decreases"]
    values: tuple[Number, ...] = ()
    categories: tuple[str, ...] = ()

    def _validate_fields(self) -> None:
        if len(self.values) != (count := _VALUE_COUNTS.get(self.operator, 0)):
            raise ValueError(f'"{self.operator}" takes {count} values, got {len(self.values)}')
        if bool(self.categories) != self.operator.startswith("is"):
            raise ValueError('categories must be given for "is" and "is not", and only for them')
        if self.operator == "is not" and len(self.categories) > 1:
            raise ValueError('"is not" takes one category')

    def get_interval(self) -> tuple[float, float]:
        """Return the least and the greatest float that `values` allow. Either may be infinite."""
        match self.operator, tuple(map(float, self.values)):
            case "<", [high]:
                return -math.inf, math.nextafter(high, -math.inf)
            case ">", [low]:
                return math.nextafter(low, math.inf), math.inf
            case "<=", [high]:
                return -math.inf, high
            case ">=", [low]:
                return low, math.inf
            case _, values if values:
                return values[0], values[-1]
        return -math.inf, math.inf


class Requirement(Model):
    """`label: require claim when conditions with tolerance = ...`.

    Attributes
    ----------
    claim
        What must hold for an output.
    input
        The input of `increases with` or `decreases with`. With another operator, the claim is about
        the slope of the output along this input.
    conditions
        They narrow the inputs, which otherwise take their whole ranges.
    tolerance
        By how much the claim may be violated, in its own unit.
    label
        A name or number that `check` shows.
    """

    claim: Constraint
    input: str | None = None
    conditions: tuple[Constraint, ...] = ()
    tolerance: Number | None = None
    label: str | None = None

    def _validate_fields(self) -> None:
        if self.claim.operator in DIRECTIONS and self.input is None:
            raise ValueError(f'"{self.claim.operator}" needs an input')
        if any(condition.operator in DIRECTIONS for condition in self.conditions):
            raise ValueError("a condition cannot be a direction")


class InputDomain(NamedTuple):
    """The values of an input that satisfy some conditions."""

    low: float
    high: float
    categories: tuple[str, ...]


def compute_domain(variable: Variable, conditions: Iterable[Constraint]) -> InputDomain | None:
    """Intersect the range of an input with the conditions on it. Returns None if it is empty."""
    low, high = variable.range or (-math.inf, math.inf)
    names = variable.categories
    indices: set[int | None] = set(range(len(names)))
    for condition in conditions:
        if condition.variable == variable.name:
            start, stop = condition.get_interval()
            low, high = max(low, start), min(high, stop)
            listed = {find_category(names, category) for category in condition.categories}
            indices = indices & listed if condition.operator == "is" else indices - listed
    codes = compute_category_codes(names)
    categories = tuple(c for i, c in enumerate(names) if i in indices and low <= codes[i] <= high)
    is_empty = low > high or (names and not categories)
    return None if is_empty else InputDomain(float(low), float(high), categories)
