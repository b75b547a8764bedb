"""Rules: premises and conclusions."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from fuzzylang.diagnostics import ModelPath
from fuzzylang.model.base import Model
from fuzzylang.model.formula import Formula
from fuzzylang.model.numbers import Number
from fuzzylang.model.options import NO_OPTIONS, Options

MISSING = "missing"
"""`x is missing` tests for a missing value, unless x declares a term of this name."""


class Hedge(Model):
    """`not`, `very`, `power(1.5)` or another hedge. A string is accepted for one with no amount.

    Attributes
    ----------
    name
        The name of the hedge.
    amount
        The argument of `power` or `scale`.
    """

    name: str
    amount: Number | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class Is(Model):
    """The premise `variable is not very term`.

    Attributes
    ----------
    variable
        The name of the variable.
    term
        The name of a term or category of the variable, or "missing".
    hedges
        In written order; the last applies first.
    concluded
        For an output: test how strongly the rules conclude the term, not the crisp value.
    """

    kind: Literal["is"] = "is"
    variable: str
    term: str
    hedges: tuple[Hedge, ...] = ()
    concluded: bool = False


class Comparison(Model):
    """The crisp premise `variable > value`, whose degree is 1 or 0.

    Attributes
    ----------
    variable
        The name of the variable.
    operator
        "<", "<=", ">" or ">=".
    value
        The threshold.
    """

    kind: Literal["comparison"] = "comparison"
    variable: str
    operator: Literal["<", "<=", ">", ">="]
    value: Number


class And(Model):
    """Two or more premises joined by a t-norm.

    Attributes
    ----------
    operands
        The premises.
    norm
        The t-norm; by default, the rule's `and` option.
    """

    kind: Literal["and"] = "and"
    operands: tuple[Premise, ...] = Field(min_length=2)
    norm: str | None = None


class Or(Model):
    """Two or more premises joined by an s-norm.

    Attributes
    ----------
    operands
        The premises.
    norm
        The s-norm; by default, the rule's `or` option.
    """

    kind: Literal["or"] = "or"
    operands: tuple[Premise, ...] = Field(min_length=2)
    norm: str | None = None


class Hedged(Model):
    """A hedge on a whole premise: `not (...)`, `very (...)`.

    Attributes
    ----------
    hedge
        The hedge.
    operand
        The premise.
    """

    kind: Literal["hedged"] = "hedged"
    hedge: Hedge
    operand: Premise


class Otherwise(Model):
    """The premise of `Otherwise y is t`: 1 minus the greatest strength of y's other rules."""

    kind: Literal["otherwise"] = "otherwise"


class Always(Model):
    """The premise of `Always y is t`, whose degree is 1."""

    kind: Literal["always"] = "always"


Premise = Annotated[
    Is | Comparison | And | Or | Hedged | Otherwise | Always, Field(discriminator="kind")
]


class Conclusion(Model):
    """`variable is term` or `variable is formula`.

    Attributes
    ----------
    variable
        The name of an output.
    term
        The name of a term or class of the output.
    hedges
        Hedges that change the term, in written order.
    formula
        A Takagi-Sugeno conclusion, in place of `term`.
    upper_formula
        With `formula`: the conclusion is the interval `[formula, upper_formula]`.
    """

    variable: str
    term: str | None = None
    hedges: tuple[Hedge, ...] = ()
    formula: Formula | None = None
    upper_formula: Formula | None = None

    def _validate_fields(self) -> None:
        if (self.term is None) == (self.formula is None):
            raise ValueError("a conclusion takes either a term or a formula")
        if self.upper_formula and not self.formula:
            raise ValueError("upper_formula needs a formula")

    def get_formulas(self) -> dict[str, Formula]:
        """Return `formula` and `upper_formula`, where they are set, by field name.

        Returns
        -------
        list of Formula
            No formula, one, or the two ends of an interval.
        """
        formulas = {"formula": self.formula, "upper_formula": self.upper_formula}
        return {field: formula for field, formula in formulas.items() if formula}


class Rule(Model):
    """`label: If premise Then conclusions with weight = ...`.

    Attributes
    ----------
    premise
        The condition.
    conclusions
        One or more conclusions.
    weight
        A factor from 0 to 1 on the firing strength.
    label
        A name or number that explanations show.
    options
        The rule's own `and`, `or` and `implication`.
    """

    premise: Premise
    conclusions: tuple[Conclusion, ...] = Field(min_length=1)
    weight: Number = 1.0
    label: str | None = None
    options: Options = NO_OPTIONS

    def get_conditions(self) -> list[Is | Comparison]:
        """Return the leaves of the premise that read a variable, in written order.

        Returns
        -------
        list of Is or Comparison
            The leaves, with repetitions.
        """
        conditions: list[Is | Comparison] = []
        stack = [self.premise]
        while stack:
            node = stack.pop()
            if node.kind == "is" or node.kind == "comparison":
                conditions.append(node)
            elif node.kind == "hedged":
                stack.append(node.operand)
            elif node.kind == "and" or node.kind == "or":
                stack += node.operands[::-1]
        return conditions

    def get_clauses(self) -> list[Is]:
        """Return the `variable is term` leaves of the premise, in written order.

        Returns
        -------
        list of Is
            The leaves, with repetitions.
        """
        return [condition for condition in self.get_conditions() if condition.kind == "is"]


def find_distinct_operands(rules: Iterable[Rule]) -> list[Premise]:
    """Return the nodes of the premises, apart from `And` and `Or`, each object once.

    Large rule-bases share a few clause objects, so this is much faster than a walk of each rule.
    """
    nodes: dict[int, Premise] = {}
    level = [rule.premise for rule in rules]
    while level:
        children: list[Premise] = []
        for node in level:
            if node.kind == "and" or node.kind == "or":
                children += node.operands
            else:
                nodes[id(node)] = node
                if node.kind == "hedged":
                    children.append(node.operand)
        level = list(dict(zip(map(id, children), children, strict=True)).values())
    return list(nodes.values())


def walk_premise(premise: Premise) -> Iterator[tuple[Premise, ModelPath, int]]:
    """Yield each node in written order, with its path from the premise and its depth."""
    stack: list[tuple[Premise, ModelPath, int]] = [(premise, (), 0)]
    while stack:
        node, path, depth = stack.pop()
        yield node, path, depth
        if node.kind == "hedged":
            stack.append((node.operand, (*path, "operand"), depth + 1))
        elif node.kind == "and" or node.kind == "or":
            for index in range(len(node.operands) - 1, -1, -1):
                stack.append((node.operands[index], (*path, "operands", index), depth + 1))
