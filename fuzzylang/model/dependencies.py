"""The dependency graph of the variables that a rule-base computes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from fuzzylang.diagnostics import ModelPath
from fuzzylang.model.rules import Conclusion, find_distinct_operands
from fuzzylang.model.variables import Term

if TYPE_CHECKING:
    from fuzzylang.model.rulebase import RuleBase


def find_dependencies(
    rulebase: RuleBase, terms: Mapping[str, Sequence[Term]]
) -> dict[str, dict[str, ModelPath]]:
    """Return, for each output and derived variable, the outputs and derived variables it reads.

    Each comes with the path of the first statement that reads it. `terms` is the result of
    `expand_terms`.
    """
    graph: dict[str, dict[str, ModelPath]] = {
        variable.name: {} for variable in (*rulebase.outputs, *rulebase.derived)
    }

    def find_arguments(owner: Term | Conclusion) -> list[str]:
        formulas = owner.get_formulas().values()
        return [name for formula in formulas for name in formula.get_variables() if name in graph]

    term_arguments = {
        (name, term.name): find_arguments(term)
        for name in graph
        for term in terms[name]
        if term.formula
    }
    for index, variable in enumerate(rulebase.derived):
        arguments = [name for name in variable.formula.get_variables() if name in graph]
        # Whatever tests one of its terms then depends on what that term reads.
        for term in terms[variable.name]:
            term_reads = term_arguments.get((variable.name, term.name), ())
            arguments += [name for name in term_reads if name != variable.name]
        graph[variable.name] |= dict.fromkeys(arguments, ("derived", index, "formula"))
    is_chained = any(
        (node.kind == "is" or node.kind == "comparison") and node.variable in graph
        for node in find_distinct_operands(rulebase.rules)
    )
    for index, rule in enumerate(rulebase.rules):
        conditions = rule.get_conditions() if is_chained else ()
        tested = [leaf.variable for leaf in conditions if leaf.variable in graph]
        for conclusion in rule.conclusions:
            if conclusion.formula:
                arguments = find_arguments(conclusion)
            else:
                arguments = term_arguments.get((conclusion.variable, conclusion.term or ""), [])
            if conclusion.variable in graph:
                for name in tested + arguments:
                    graph[conclusion.variable].setdefault(name, ("rules", index))
    return graph
