"""Detection of the outputs that are interval type-2."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from fuzzylang.model.variables import Term

if TYPE_CHECKING:
    from fuzzylang.model.rulebase import RuleBase


def find_type2_outputs(rulebase: RuleBase, terms: Mapping[str, Sequence[Term]]) -> dict[str, int]:
    """Return the outputs that have an interval as a rule's strength or conclusion.

    Each comes with the index of one such rule. `terms` is the result of `expand_terms`.
    """
    type2_terms = {(name, term.name) for name in terms for term in terms[name] if term.is_type2}
    outputs: dict[str, int] = {}
    for index, rule in enumerate(rulebase.rules):
        for conclusion in rule.conclusions:
            if conclusion.upper_formula or (
                type2_terms and (conclusion.variable, conclusion.term) in type2_terms
            ):
                outputs.setdefault(conclusion.variable, index)
    # `y is concluded t` passes on the interval strengths of y's rules, at any depth.
    interval_strengths: dict[str, int] = {}
    previous_count = -1 if type2_terms else 0
    while previous_count < len(interval_strengths):
        previous_count = len(interval_strengths)
        for index, rule in enumerate(rulebase.rules):
            if any(
                clause.variable in interval_strengths
                if clause.concluded
                else (clause.variable, clause.term) in type2_terms
                for clause in rule.get_clauses()
            ):
                for conclusion in rule.conclusions:
                    interval_strengths.setdefault(conclusion.variable, index)
    return outputs | interval_strengths
