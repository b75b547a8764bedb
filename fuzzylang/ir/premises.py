"""Resolved premises: trees whose norms are explicit and whose leaves hold indices."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from fuzzylang.geometry.membership import Hedge
from fuzzylang.operators import FUNCTIONS, S_NORMS, T_NORMS, Norm

_FUNCTION_BY_OPERATOR = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


@dataclass(frozen=True, slots=True)
class Membership:
    """The membership of a variable's value in one of its terms, after the hedges."""

    variable: int
    term: int
    hedges: tuple[Hedge, ...] = ()


@dataclass(frozen=True, slots=True)
class Concluded:
    """How strongly an output's rules conclude a term, after the hedges.

    It joins the strengths of `Output.get_supporting_rules` by `Output.degree_norm`.
    """

    variable: int
    term: int
    hedges: tuple[Hedge, ...] = ()


@dataclass(frozen=True, slots=True)
class Comparison:
    """1 where `variable operator threshold` holds, else 0."""

    variable: int
    operator: Literal["<", "<=", ">", ">="]
    threshold: float

    @property
    def function(self) -> Norm:
        """The scalar function of (value, threshold)."""
        return FUNCTIONS[_FUNCTION_BY_OPERATOR[self.operator]][0]


@dataclass(frozen=True, slots=True)
class IsMissing:
    """1 where the caller left any of the inputs missing, even if `missing` replaces it; else 0."""

    inputs: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class IfMissing:
    """`degree` where any of the inputs is missing, else the operand. All have `missing = skip`."""

    inputs: tuple[int, ...]
    degree: float
    operand: Premise


@dataclass(frozen=True, slots=True)
class Hedged:
    """A hedge on a whole premise."""

    hedge: Hedge
    operand: Premise


@dataclass(frozen=True, slots=True)
class ClassScale(Hedged):
    """The hedge of the conclusion `y is scale(s) class`, moved onto the premise."""


@dataclass(frozen=True, slots=True)
class Conjunction:
    """Two or more premises joined by the t-norm `norm`."""

    norm: str
    operands: tuple[Premise, ...]

    @property
    def function(self) -> Norm:
        """The scalar function of the t-norm."""
        return T_NORMS[self.norm]


@dataclass(frozen=True, slots=True)
class Disjunction:
    """Two or more premises joined by the s-norm `norm`."""

    norm: str
    operands: tuple[Premise, ...]

    @property
    def function(self) -> Norm:
        """The scalar function of the s-norm."""
        return S_NORMS[self.norm]


@dataclass(frozen=True, slots=True)
class Otherwise:
    """1 minus the greatest strength among the `Output.conditional_rules` of `variable`."""

    variable: int


@dataclass(frozen=True, slots=True)
class Always:
    """The degree 1."""


type Leaf = Membership | Concluded | Comparison | IsMissing | Otherwise | Always
type Premise = Leaf | IfMissing | Hedged | Conjunction | Disjunction
BRANCH_NODES = (Conjunction, Disjunction, Hedged, IfMissing)


def iterate_nodes(*premises: Premise) -> Iterator[Premise]:
    """Yield every node in written order, without entering the rules that a leaf refers to."""
    stack = list(premises[::-1])
    while stack:
        yield (node := stack.pop())
        if isinstance(node, (Conjunction, Disjunction)):
            stack += node.operands[::-1]
        elif isinstance(node, (Hedged, IfMissing)):
            stack.append(node.operand)
