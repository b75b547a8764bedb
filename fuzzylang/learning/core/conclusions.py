"""Equivalent forms of a rule-base in which the conclusions have more free parameters."""

from collections.abc import Container

from fuzzylang import ir
from fuzzylang.diagnostics import InputError
from fuzzylang.geometry.fuzzy_set import compute_peak_center
from fuzzylang.learning.core.parameters import VARIABLE_FIELDS, find_tested_variables
from fuzzylang.model import Conclusion, Formula, Hedge, Output, RuleBase, Term
from fuzzylang.model.constants import inline_constants
from fuzzylang.model.expansion import expand_terms


def convert_to_numbers(rulebase: RuleBase) -> RuleBase:
    """Return the rule-base with the center of each output shape in place of that shape.

    Every output must accept formulas, and no premise may test an output's shapes.
    """
    rulebase = _expand_output_likes(rulebase)
    outputs = {output.name: output for output in rulebase.outputs}

    def convert_conclusion(conclusion: Conclusion) -> Conclusion:
        if conclusion.term is None or not conclusion.hedges:
            return conclusion
        output = outputs[conclusion.variable]
        term = output.get_terms_by_name()[conclusion.term]
        return Conclusion(
            variable=output.name, formula=_to_formula(output, term, conclusion.hedges)
        )

    def convert_output(output: Output) -> Output:
        terms = [Term(name=term.name, formula=_to_formula(output, term)) for term in output.terms]
        return output.replace(terms=terms, partitions=())

    rules = [
        r.replace(conclusions=list(map(convert_conclusion, r.conclusions))) for r in rulebase.rules
    ]
    return rulebase.replace(outputs=list(map(convert_output, rulebase.outputs)), rules=rules)


def split_conclusions(rulebase: RuleBase, shared_terms: Container[str] = ()) -> RuleBase:
    """Return the rule-base with a separate copy of its concluded term in each rule.

    The copy is a number or formula if the defuzzifier accepts one, and otherwise a new term that
    is named after the rule. Classes and the `shared_terms`, such as "force.Z", are not copied.

    Raises
    ------
    InputError
        If a premise tests how strongly a copied term is concluded.
    """
    rulebase = _expand_output_likes(rulebase)
    system = ir.resolve_rulebase(rulebase)
    premises = (rule.premise for output in system.outputs for rule in output.rules)
    for node in ir.iterate_nodes(*premises):
        if isinstance(node, ir.Concluded) and not system.variables[node.variable].categories:
            path = f"{system.variables[node.variable].name}.{system.get_term(node).name}"
            if path not in shared_terms:
                raise InputError(
                    f"per_rule cannot copy {path}, because a premise tests whether it is "
                    "concluded: pin it, or leave out per_rule"
                )
    conclusions = [list(rule.conclusions) for rule in rulebase.rules]
    tested, outputs = find_tested_variables(system), []
    for written, output in zip(rulebase.outputs, system.outputs, strict=True):
        terms = written.get_terms_by_name()
        copies: dict[str, Term] = {}
        for rule in output.rules:
            conclusion = conclusions[rule.index][rule.conclusion_index]
            if conclusion.term not in terms or f"{output.name}.{conclusion.term}" in shared_terms:
                continue
            term = terms[conclusion.term]
            if output.defuzzifier.accepts_formulas and not (term.shape and term.is_type2):
                formula = _to_formula(written, term, conclusion.hedges)
                conclusion = Conclusion(
                    variable=output.name, formula=formula, upper_formula=term.upper_formula
                )
            else:
                name = f"{term.name}-rule{rule.index + 1}"
                while name in terms or name in copies:
                    name += "-copy"
                copies[name], conclusion = term.replace(name=name), conclusion.replace(term=name)
            conclusions[rule.index][rule.conclusion_index] = conclusion
        is_used = output.index in tested or any(f"{output.name}.{t}" in shared_terms for t in terms)
        declarations = written.get_term_declarations() if is_used else []
        outputs.append(written.replace(terms=[*declarations, *copies.values()], partitions=()))
    rules = [r.replace(conclusions=c) for r, c in zip(rulebase.rules, conclusions, strict=True)]
    return rulebase.replace(outputs=outputs, rules=rules)


def _to_formula(output: Output, term: Term, hedges: tuple[Hedge, ...] = ()) -> Formula:
    if term.formula:
        return term.formula
    bounds = (float(output.range[0]), float(output.range[1])) if output.range else None
    return Formula(postfix=(compute_peak_center(ir.resolve_membership(term, hedges), bounds),))


def _expand_output_likes(rulebase: RuleBase) -> RuleBase:
    """Replace each `like` of an output, or on an output, by the terms that it copies."""
    output_names = {output.name for output in rulebase.outputs}
    names = {
        name
        for name, variable in rulebase.get_variables().items()
        if variable.like and not variable.categories and output_names & {name, variable.like}
    }
    if not names:
        return rulebase
    terms = expand_terms(inline_constants(rulebase))
    fields = {
        field: [
            v.replace(like=None, terms=terms[v.name]) if v.name in names else v
            for v in getattr(rulebase, field)
        ]
        for field in VARIABLE_FIELDS
    }
    return rulebase.replace(**fields)
