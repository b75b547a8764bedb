"""A membership function: a shape with its parameters, height and hedges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fuzzylang.operators import HEDGES, Norm
from fuzzylang.shapes import Shape


class Hedge(NamedTuple):
    """A key of `operators.HEDGES`, with its argument if it takes one."""

    name: str
    amount: float = 0.0

    @property
    def function(self) -> Norm:
        """The scalar function of (degree, amount)."""
        return HEDGES[self.name]


def apply_hedges(hedges: Sequence[Hedge], degree: float) -> float:
    """Apply hedges that are in written order, so the last one first."""
    for hedge in reversed(hedges):
        degree = hedge.function(degree, hedge.amount)
    return degree


def is_decreasing(hedges: Sequence[Hedge]) -> bool:
    """Return whether hedges reverse the order of degrees, and so swap the bounds of an interval."""
    return sum(hedge.name == "not" for hedge in hedges) % 2 == 1


@dataclass(frozen=True, slots=True)
class MembershipFunction:
    """x -> hedges(height * shape(x, parameters)), with the hedges in written order."""

    shape: Shape
    parameters: tuple[float, ...]
    height: float = 1.0
    hedges: tuple[Hedge, ...] = ()

    def with_hedges(self, hedges: Sequence[Hedge]) -> MembershipFunction:
        """Return the function with `hedges` written before its own."""
        return MembershipFunction(self.shape, self.parameters, self.height, (*hedges, *self.hedges))
