"""A rule-base as it is written, as immutable data. `RuleBase` validates itself and its parts."""

from fuzzylang.model.formula import Formula
from fuzzylang.model.numbers import Constant, ConstantExpression
from fuzzylang.model.options import Options
from fuzzylang.model.requirements import Constraint, Requirement
from fuzzylang.model.rulebase import RuleBase
from fuzzylang.model.rules import (
    Always,
    And,
    Comparison,
    Conclusion,
    Hedge,
    Hedged,
    Is,
    Or,
    Otherwise,
    Premise,
    Rule,
)
from fuzzylang.model.variables import Derived, Input, LowerShape, Output, Partition, Term, Variable

__all__ = [
    "Always",
    "And",
    "Comparison",
    "Conclusion",
    "Constant",
    "ConstantExpression",
    "Constraint",
    "Derived",
    "Formula",
    "Hedge",
    "Hedged",
    "Input",
    "Is",
    "LowerShape",
    "Options",
    "Or",
    "Otherwise",
    "Output",
    "Partition",
    "Premise",
    "Requirement",
    "Rule",
    "RuleBase",
    "Term",
    "Variable",
]
