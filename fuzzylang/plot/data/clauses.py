"""The clauses of a premise, as written and as resolved."""

from collections.abc import Iterator
from typing import NamedTuple

from fuzzylang import ir, model
from fuzzylang.language.printer import format_premise


class Clause(NamedTuple):
    """A test of one variable: `x is very low`, `x > 3` or `x is missing`."""

    written: model.Is | model.Comparison
    resolved: ir.Premise
    """For a hedged `is missing`, this is a `Hedged` node."""


def remove_guard(premise: ir.Premise) -> ir.Premise:
    """Return a premise without the nodes at its root that are not written in it."""
    while isinstance(premise, ir.IfMissing | ir.ClassScale):
        premise = premise.operand
    return premise


def iterate_clauses(written: model.Premise, resolved: ir.Premise) -> Iterator[Clause]:
    """Yield the clauses of a premise in written order. `Otherwise` and `Always` have none."""
    stack = [(written, resolved)]
    while stack:
        written, node = stack.pop()
        node = remove_guard(node)
        if written.kind == "is" or written.kind == "comparison":
            yield Clause(written, node)
        elif written.kind == "hedged":
            assert isinstance(node, ir.Hedged)
            stack.append((written.operand, node.operand))
        elif written.kind == "and" or written.kind == "or":
            assert isinstance(node, ir.Conjunction | ir.Disjunction)
            stack += zip(written.operands[::-1], node.operands[::-1], strict=True)


def format_predicate(clause: model.Is | model.Comparison) -> str:
    """Format a clause without its variable: `very low`, `> 3`."""
    prefix = f"{clause.variable} is " if clause.kind == "is" else f"{clause.variable} "
    return format_premise(clause).removeprefix(prefix)
