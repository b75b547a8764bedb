"""The intermediate representation: a rule-base with every name and option resolved.

`resolve_rulebase` turns a `RuleBase` into a `System`. Higher layers read the `System`; they use the
model only to print, rewrite or locate what the user wrote.
"""

from fuzzylang.ir.expressions import Expression
from fuzzylang.ir.parameters import get_parameters, replace_parameters
from fuzzylang.ir.premises import (
    Always,
    ClassScale,
    Comparison,
    Concluded,
    Conjunction,
    Disjunction,
    Hedged,
    IfMissing,
    IsMissing,
    Leaf,
    Membership,
    Otherwise,
    Premise,
    iterate_nodes,
)
from fuzzylang.ir.requirements import Requirement
from fuzzylang.ir.resolution import resolve_hedges, resolve_membership, resolve_rulebase
from fuzzylang.ir.system import (
    Conclusion,
    Derived,
    FormulaConclusion,
    FormulaTerm,
    Input,
    LowerBound,
    Output,
    Rule,
    SetConclusion,
    ShapeTerm,
    System,
    Term,
    Variable,
)

__all__ = [
    "Always",
    "ClassScale",
    "Comparison",
    "Concluded",
    "Conclusion",
    "Conjunction",
    "Derived",
    "Disjunction",
    "Expression",
    "FormulaConclusion",
    "FormulaTerm",
    "Hedged",
    "IfMissing",
    "Input",
    "IsMissing",
    "Leaf",
    "LowerBound",
    "Membership",
    "Otherwise",
    "Output",
    "Premise",
    "Requirement",
    "Rule",
    "SetConclusion",
    "ShapeTerm",
    "System",
    "Term",
    "Variable",
    "get_parameters",
    "iterate_nodes",
    "replace_parameters",
    "resolve_hedges",
    "resolve_membership",
    "resolve_rulebase",
]
